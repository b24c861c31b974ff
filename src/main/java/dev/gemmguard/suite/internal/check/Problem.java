package dev.gemmguard.suite.internal.check;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.internal.Decoding;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A case's inputs, with the oracle that judges any result of them. */
public final class Problem {
    /** The case's name, and with several results that of one of them. */
    final String name;

    final String caseName;
    final Computation computation;
    final List<Dense> inputs;
    final Supplier<Snapshot> snapshot;

    /** Where in a model a failure arises. It is looked for only after one. */
    Supplier<Optional<NodeSearch.Place>> place = Optional::empty;

    /** A small input that fails in the same way. It too is looked for only after a failure. */
    Supplier<Optional<String>> example = Optional::empty;

    /** For a result that has failed, the kernel's source lines that are to blame. */
    Function<Computation, List<String>> blame = result -> List.of();

    List<String> notes = List.of();

    /** Present if the inputs stand for many edges. They have no golden. */
    Optional<EdgeReport> edges = Optional.empty();

    private final boolean full;
    private final Supplier<List<Expectation>> expectations;

    public Problem(String name, Computation computation, List<Dense> inputs, boolean full) {
        this(name, computation, inputs, full, Suppliers.memoize(() -> Expectation.ofEach(computation, inputs, full)));
    }

    private Problem(
            String caseName,
            Computation computation,
            List<Dense> inputs,
            boolean full,
            Supplier<List<Expectation>> expectations) {
        this.caseName = caseName;
        this.computation = computation;
        this.inputs = inputs;
        this.full = full;
        this.expectations = expectations;
        name = caseName + (computation.resultName().isEmpty() ? "" : "/" + computation.resultName());
        snapshot = Suppliers.memoize(() -> Snapshot.of(computation, inputs));
    }

    /** One problem for each of the given results. */
    List<Problem> each(List<Dense> results) {
        if (results.size() == 1) {
            return List.of(this);
        }
        Problem whole = computation.readsResults()
                ? new Problem(
                        caseName,
                        computation,
                        Stream.concat(inputs.stream(), results.stream()).toList(),
                        full)
                : this;
        List<Computation> each = computation.results();
        List<Problem> problems = IntStream.range(0, each.size())
                .mapToObj(at -> new Problem(
                        caseName,
                        each.get(at),
                        whole.inputs,
                        full,
                        () -> whole.expectations.get().subList(at, at + 1)))
                .toList();
        problems.forEach(problem -> problem.takeSearchesOf(this));
        return problems;
    }

    private Problem takeSearchesOf(Problem other) {
        place = other.place;
        example = other.example;
        edges = other.edges;
        blame = other.blame;
        notes = other.notes;
        return this;
    }

    /** A copy, because the original is shared between kernels. */
    Problem withExample(Supplier<Optional<String>> search) {
        Problem copy = new Problem(caseName, computation, inputs, full, expectations).takeSearchesOf(this);
        copy.example = Suppliers.memoize(search::get);
        return copy;
    }

    public Problem foundAmongEdges(EdgeReport report) {
        edges = Optional.of(report);
        return this;
    }

    Tolerance limits(Tolerance profile) {
        return edges.map(report -> report.limits(profile)).orElse(profile);
    }

    Dense judgedPart(Dense result) {
        return computation.judgedPart(result, inputs);
    }

    /** The same case, as something else that its results must satisfy. */
    Problem as(Computation other) {
        return new Problem(caseName, other, inputs, full);
    }

    Judgement judge(Dense result, Recipe mode, Tolerance tolerance) {
        if (mode.algorithm() == Recipe.Algorithm.STABLE
                && !(computation instanceof FormulaLayer || computation instanceof PlainCode)) {
            throw new GemmGuardException(mode + " is a mode for a formula, and not for " + computation);
        }
        boolean isDecoder =
                computation instanceof FormulaLayer formula && formula.decoder().isPresent();
        if (!mode.decoding().equals(Decoding.PLAIN) && !isDecoder) {
            throw new GemmGuardException(
                    mode + " is a mode for a language model's checkpoint, and not for " + computation);
        }
        return expectations.get().get(0).judge(result, mode, limits(tolerance));
    }
}
