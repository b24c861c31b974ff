package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.Calculation;
import dev.gemmguard.formula.Term;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.internal.check.StandardRows;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The arrays that a {@link FormulaCase} has handed out. In an assertion, each of its rows takes their place in turn. */
final class HandedRows {
    /** Inherited, because a test with a timeout may run on a thread of its own. */
    private static final ThreadLocal<@Nullable HandedRows> RUNNING = new InheritableThreadLocal<>();

    private final FormulaCase testCase;
    private final List<Node> inputs = new ArrayList<>();
    private final List<Object> arrays = new ArrayList<>();
    private final List<Dense> handedOut = new ArrayList<>();
    private volatile boolean hasEnded;

    HandedRows(FormulaCase testCase) {
        this.testCase = testCase;
    }

    static Optional<HandedRows> running() {
        return Optional.ofNullable(RUNNING.get()).filter(rows -> !rows.hasEnded);
    }

    void end() {
        hasEnded = true;
        RUNNING.remove();
    }

    /** The first row of an input, so that the array holds what the test can look at. */
    <T> T handOut(Term input, Function<Dense, T> toArray) {
        Node given = Handles.open(input);
        if (!(given.op instanceof Op.Input own) || given.isWhole || given.rank() > 2) {
            throw new GemmGuardException(
                    "a row comes from a matrix or a vector of real numbers, and not from " + input);
        }
        Node renumbered = Node.input(inputs.size(), own.name(), own.domain(), 0, given.sizes);
        renumbered.keepIn(given.allowed());
        inputs.add(renumbered);
        Dense all = workload().inputs(Presets.FP32).get(arrays.size());
        Dense first = all.selectRows(new int[] {0});
        T array = toArray.apply(first);
        arrays.add(array);
        handedOut.add(first);
        RUNNING.set(this);
        return array;
    }

    /** The formula only stands for code of rows. It is one that gets every group of edges, masks too. */
    private Case workload() {
        Node all = inputs.stream().map(Functions::logSumExp).reduce(Node::max).orElseThrow();
        return testCase.workload(FormulaLayer.of(testCase.rows() + "x" + testCase.length(), inputs, List.of(all)));
    }

    CaseResult check(Optional<Mode> mode, Calculation kernel, Calculation plain) {
        for (int at = 0; at < arrays.size(); at++) {
            Object array = arrays.get(at);
            Object before = array instanceof float[]
                    ? handedOut.get(at).toFloats()
                    : handedOut.get(at).toDoubles();
            if (!Objects.deepEquals(array, before)) {
                throw new GemmGuardException(
                        "the test has changed " + inputs.get(at) + ", whose place each row of the case "
                                + "is to take. Make that change inside the lambdas, or state a range with between");
            }
        }
        return testCase.computes(
                mode, kernel, new StandardRows(plain, workload(), List.copyOf(arrays), testCase::takes));
    }
}
