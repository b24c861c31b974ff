package dev.gemmguard.accuracy.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The arithmetics that a kernel is most likely to slip into. */
public final class Coarser {
    private Coarser() {}

    /** Each operand in the next coarser format, together where they are alike. */
    public static List<Recipe> than(Recipe mode) {
        Optional<Input> a = next(mode.a());
        Optional<Input> b = next(mode.b());
        return (mode.a().equals(mode.b())
                        ? a.stream().map(both -> mode.withInputs(both, both))
                        : Stream.concat(
                                a.stream().map(one -> mode.withInputs(one, mode.b())),
                                b.stream().map(one -> mode.withInputs(mode.a(), one))))
                .toList();
    }

    private static Optional<Input> next(Input input) {
        return Stream.of(FloatFormat.values())
                .filter(format -> format.bits() < input.bits())
                .findFirst()
                .map(Input::of);
    }
}
