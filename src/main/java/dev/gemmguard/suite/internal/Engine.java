package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.explanation.Explanation;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.contract.internal.Clause;
import dev.gemmguard.contract.internal.Examined;
import dev.gemmguard.contract.internal.Examiner;
import dev.gemmguard.contract.internal.Scenario;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.matrix.internal.Traced;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.probe.internal.Exchange;
import dev.gemmguard.probe.internal.Measured;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.ContractCheck;
import dev.gemmguard.suite.internal.check.EmulationCheck;
import dev.gemmguard.suite.internal.check.ModeRace;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.files.FileCheck;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The checks that are asked for by name, as the command line asks. Each ends in the same entries as a test's. */
public final class Engine implements AutoCloseable {
    private final Scope scope;

    /** An entry with the measurement behind it. */
    public record Probed(Entry entry, Measured measured) {}

    /** Opens a run of its own. */
    public Engine(Settings settings) {
        scope = Scope.ofRun(() -> settings);
    }

    public Session session() {
        return Session.of(scope);
    }

    public Ledger ledger() {
        return Ledger.of(scope);
    }

    public static Backend available(Backend backend) {
        backend.unavailable().ifPresent(reason -> {
            throw new GemmGuardException(backend.name() + " cannot run here: " + reason);
        });
        return backend;
    }

    /** Float32, or else the back end's first mode. */
    static Recipe usualMode(Backend backend) {
        return backend.modes().contains(PrecisionMode.FP32)
                ? Presets.FP32
                : Stream.concat(
                                backend.modes().stream().map(preset -> Handles.open(preset.declared())),
                                backend.declaredModes().stream().map(Handles::open))
                        .min(Presets.ORDER)
                        .orElseThrow();
    }

    /** The budget's entry; with a name also the golden's; and if asked, last, the recipe that comes nearest to the result's bits. */
    public List<Entry> compare(
            Optional<DeclaredMode> mode,
            FileOperation layer,
            List<String> files,
            Optional<String> name,
            boolean explain,
            Commands commands) {
        List<MatrixFile> opened = files.stream().map(TensorFiles::open).toList();
        FileOperation.Fitted fitted = FileCheck.fit(session(), layer, opened);
        fitted.files().stream().skip(fitted.inputs().size()).forEach(Stored::requireExact);
        String subject = name.orElse(
                fitted.results().size() > 1
                        ? "result"
                        : opened.get(opened.size() - 1).label());
        Optional<Explanation> explanation = explain
                ? Optional.of(Explanation.of(
                        fitted.computation(), fitted.inputs(), fitted.results().get(0), mode.map(Handles::open)))
                : Optional.empty();
        Recipe judged = mode.map(Handles::open)
                .or(() -> explanation.map(Explanation::mode))
                .orElseGet(() -> layer.usualMode(fitted));
        Subject recorded = Subject.recorded(subject, judged, commands);
        AccuracyCheck check = AccuracyCheck.of(
                session(),
                recorded,
                fitted.problem(name, session()),
                fitted.handedIn(result -> Optional.empty(), Set.of()));
        return Stream.concat(
                        check.entries(name.isPresent()).stream(),
                        explanation.stream().map(found -> EmulationCheck.describe(recorded, found)))
                .toList();
    }

    /** A back end's kernel in a mode, or in its untouched state. */
    public Gemm kernel(String backendName, Optional<DeclaredMode> mode) {
        Backend backend = available(Backends.named(backendName));
        return mode.map(asked -> Backends.gemm(backend, asked))
                .or(() -> backend.untouched().map(gemm -> Traced.of(gemm, Subject.provenance(backend))))
                .orElseThrow(() -> new GemmGuardException(backend.name() + " has no default state; give --mode"));
    }

    public Probed probe(String backendName, Gemm kernel, DeclaredMode expected, Operation operation) {
        Subject subject = Subject.of(
                Backends.named(backendName).name(), Kernel.of(kernel), Handles.open(expected), Commands.NONE);
        Measured measured = subject.probe(Handles.open(operation));
        return new Probed(
                ProbeCheck.describe(subject.entry(Kind.PROBE, operation.toString()), subject.mode, measured)
                        .build(),
                measured);
    }

    /** Writes a probe as files, and returns the names of its pairs. */
    public List<String> export(Path folder, Operation operation, boolean float64) {
        return new Exchange(folder, Handles.open(operation), float64, new Random().nextInt(Integer.MAX_VALUE)).export();
    }

    /** Reads an exported probe's products. With nothing expected, only arithmetic that is no preset fails. */
    public Probed verify(Path folder, Optional<DeclaredMode> expected) {
        Exchange exchange = Exchange.open(folder);
        if (expected.map(Handles::open).filter(Recipe::isWide).isPresent() && !exchange.float64()) {
            throw new GemmGuardException(
                    folder + ": float32 operands cannot show fp64; export again with --dtype float64");
        }
        Measured measured = exchange.verify();
        Entry.Builder entry = new Entry.Builder(
                        Kind.PROBE,
                        folder.toString(),
                        expected.map(DeclaredMode::toString).orElse(""),
                        exchange.operation().toString())
                .from(Provenance.HANDED_IN);
        if (expected.isPresent()) {
            ProbeCheck.describe(entry, Handles.open(expected.get()), measured);
        } else if (measured.preset().isEmpty()) {
            entry.notes(measured.limits())
                    .finding(Finding.Cause.ARITHMETIC.says("the arithmetic fits no single mode"
                            + measured.declaration()
                                    .map(mode -> " among the presets; if it is intended, give --expect " + mode)
                                    .orElse("")));
        } else {
            entry.notes(measured.limits());
        }
        return new Probed(entry.build(), measured);
    }

    /** Each name is {@code BACKEND:MODE}, and the last is the baseline. */
    public ModeRace time(List<String> names, Operation operation, double seconds) {
        List<Subject> subjects = names.stream()
                .map(name -> {
                    int colon = name.lastIndexOf(':');
                    if (colon < 0) {
                        throw new GemmGuardException(
                                Text.quote(name) + " is not of the form BACKEND:MODE, such as ejml:fp32");
                    }
                    Recipe mode = Recipe.parse(name.substring(colon + 1));
                    return Subject.of(Backends.named(name.substring(0, colon)), mode, Commands.NONE);
                })
                .toList();
        return new ModeRace(
                session(), subjects, Handles.open(operation), names.get(names.size() - 1), OptionalDouble.of(seconds));
    }

    /** Runs every check of the contract, or replays one case. The commands' name is the failing case. */
    public List<Entry> contract(
            String backendName,
            Optional<DeclaredMode> asked,
            List<BlasGemm.Part> parts,
            Duration timeout,
            Optional<String> replay,
            Commands commands,
            Consumer<String> starting) {
        Backend backend = available(Backends.named(backendName));
        Recipe mode = asked.map(Handles::open).orElseGet(() -> usualMode(backend));
        Gemm gemm = Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode));
        BlasGemm blas = mode.isPreset()
                ? backend.blas(Handles.wrap(DeclaredMode.class, mode).preset())
                : BlasGemm.of(gemm);
        Examiner examiner = new Examiner(Handles.open(blas.with(parts.toArray(BlasGemm.Part[]::new))), mode, timeout);
        Stream<Examined> results = replay.isPresent()
                ? Stream.of(examiner.replay(Scenario.parse(replay.get())))
                : Stream.of(Clause.values()).map(clause -> {
                    starting.accept(clause.toString());
                    return examiner.examine(clause);
                });
        return results.map(result -> session()
                        .record(ContractCheck.describe(
                                new Entry.Builder(Kind.CONTRACT, backend.name(), mode.toString(), result.check())
                                        .from(Subject.provenance(backend)),
                                result,
                                failing -> commands.rerun(backend.name(), mode.toString(), failing))))
                .toList();
    }

    @Override
    public void close() {
        scope.close();
    }
}
