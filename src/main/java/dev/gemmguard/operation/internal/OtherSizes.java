package dev.gemmguard.operation.internal;

import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Gives a test's operation and kernel at other sizes, so that a failure can be shrunk. */
public interface OtherSizes {
    OtherSizes NONE = new OtherSizes() {
        @Override
        public <T> Optional<T> with(
                List<List<Integer>> inputSizes, BiFunction<Computation, Function<List<Dense>, Dense>, T> use) {
            return Optional.empty();
        }
    };

    /** The kernel, from its inputs to its result, works only while {@code use} runs. Empty if the test takes no such sizes. */
    <T> Optional<T> with(List<List<Integer>> inputSizes, BiFunction<Computation, Function<List<Dense>, Dense>, T> use);
}
