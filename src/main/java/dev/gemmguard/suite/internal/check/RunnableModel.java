package dev.gemmguard.suite.internal.check;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.operation.internal.formula.ModelFile;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * A model on given inputs, with an engine that runs any copy of its file.
 *
 * @param engine gives the values of a file's outputs
 */
public record RunnableModel(ModelFile model, Map<String, Shaped> inputs, Function<Path, List<Dense>> engine) {
    /** Judges the outputs, and after a failure looks for the node. Without a name, the case goes under the model's. */
    public AccuracyCheck check(Session session, Subject subject, Optional<String> name) {
        BoundProgram bound = model.bind(inputs);
        Problem problem = problem(session, bound, name.map(given -> given + " ").orElse("") + bound.layer());
        Session aside = new Session(session.settings, new Ledger()).withProfile(session.profile);
        problem.place = Suppliers.memoize(() -> new NodeSearch(this, aside, subject).find());
        return AccuracyCheck.of(session, subject, problem, results(model, bound));
    }

    /** With other values as its outputs. */
    AccuracyCheck exposing(List<String> values, Session session, Subject subject) {
        ModelFile exposed = model.withOutputs(values);
        BoundProgram bound = exposed.bind(inputs);
        return AccuracyCheck.of(session, subject, problem(session, bound, model.toString()), results(exposed, bound));
    }

    private static Problem problem(Session session, BoundProgram bound, String name) {
        return new Problem(name, bound.layer(), bound.inputs(), session.settings.isOn(Setting.FULL));
    }

    private List<HandedIn> results(ModelFile wanted, BoundProgram bound) {
        List<Dense> values = run(wanted);
        List<Computation> results = bound.layer().results();
        List<Integer> lengths =
                results.stream().map(each -> Sizes.count(each.resultSizes())).toList();
        if (!values.stream().map(Dense::size).toList().equals(lengths)) {
            throw new GemmGuardException("the engine must return each output of the file that it is given: "
                    + Text.count(lengths.size(), "array") + " with the lengths " + lengths + ", and not "
                    + values.stream().map(Dense::size).toList());
        }
        return IntStream.range(0, values.size())
                .mapToObj(at -> HandedIn.of(
                        Shaped.of(results.get(at).resultSizes(), values.get(at)).values()))
                .toList();
    }

    /** A copy lies beside the model where it can, because external data is looked for there. */
    private List<Dense> run(ModelFile wanted) {
        if (wanted.outputs().equals(wanted.program().outputs())) {
            return engine.apply(wanted.file());
        }
        String name = ".gemmguard-" + UUID.randomUUID() + ".onnx";
        Path beside = wanted.file().toAbsolutePath().resolveSibling(name);
        Path copy = Files.isWritable(beside.resolveSibling(""))
                ? beside
                : Path.of(System.getProperty("java.io.tmpdir"), name);
        try {
            wanted.write(copy);
            return engine.apply(copy);
        } finally {
            Disk.delete(copy);
        }
    }
}
