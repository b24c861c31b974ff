package dev.gemmguard.junit;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.OtherSizes;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The checks that one case of a test makes. Only the test's own code can build its formula and its kernel at other sizes, so to
 * shrink a failure, the test's method is called again with another case, and is stopped at the same check.
 */
final class TestCalls {
    /** Ends a further call of the test, which has no result to assert on. */
    private static final class Stop extends Error {
        private static final long serialVersionUID = 1L;

        Stop() {
            super("GemmGuard has what it needs from this call", null, false, false);
        }
    }

    private final List<CaseResult> results = Collections.synchronizedList(new ArrayList<>());
    private final Optional<BiConsumer<Computation, LayerKernel>> atLastCheck;
    private final Deque<CaseResult> earlier;
    private volatile @Nullable Consumer<Object> method;
    private volatile boolean hasBegun;

    TestCalls() {
        this(List.of(), Optional.empty());
    }

    private TestCalls(List<CaseResult> earlier, Optional<BiConsumer<Computation, LayerKernel>> atLastCheck) {
        this.earlier = new ConcurrentLinkedDeque<>(earlier);
        this.atLastCheck = atLastCheck;
    }

    /** The method takes the case that it is to run on. */
    void madeBy(Consumer<Object> testMethod) {
        method = testMethod;
    }

    void begin() {
        hasBegun = true;
    }

    boolean hasBegun() {
        return hasBegun;
    }

    /**
     * @param resized the case at other sizes of its inputs, with the given calls as its own; empty if the test takes no such
     */
    CaseResult check(
            LayerKernel kernel,
            Case workload,
            BiFunction<List<List<Integer>>, TestCalls, Optional<Object>> resized,
            Function<LayerInputs, CaseResult> check) {
        begin();
        if (atLastCheck.isPresent()) {
            CaseResult known = earlier.poll();
            if (known != null) {
                return known;
            }
            atLastCheck.get().accept(workload.computation(), kernel);
            throw new Stop();
        }
        CaseResult result = check.apply(Handles.wrap(LayerInputs.class, workload.with(otherSizes(resized))));
        results.add(result);
        return result;
    }

    private OtherSizes otherSizes(BiFunction<List<List<Integer>>, TestCalls, Optional<Object>> resized) {
        List<CaseResult> before = List.copyOf(results);
        return new OtherSizes() {
            @Override
            public <T> Optional<T> with(
                    List<List<Integer>> sizes, BiFunction<Computation, Function<List<Dense>, Dense>, T> use) {
                List<T> found = new ArrayList<>();
                TestCalls again = new TestCalls(
                        before,
                        Optional.of((layer, kernel) -> found.add(use.apply(
                                layer, inputs -> Kernel.of(kernel, layer).call(layer, inputs)))));
                resized.apply(sizes, again).ifPresent(TestCalls.this::callAgain);
                return found.stream().findFirst();
            }
        };
    }

    private void callAgain(Object testCase) {
        Consumer<Object> known = method;
        try {
            if (known != null) {
                known.accept(testCase);
            }
        } catch (Stop | Exception | AssertionError ended) {
            // A test that throws at these sizes does not take them.
        }
    }
}
