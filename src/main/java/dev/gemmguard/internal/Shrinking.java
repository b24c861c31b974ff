package dev.gemmguard.internal;

import java.util.HashSet;
import java.util.Iterator;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;

/** Makes a failing case simpler, step by step, for as long as it keeps failing. */
public final class Shrinking {
    private Shrinking() {}

    /**
     * Takes the first step that still fails, and starts again from there. Equal steps are tried only once.
     *
     * @param steps those that may be tried from a failure, the boldest first
     * @param attempt the failure after a step, if there still is one
     */
    public static <F, S> F shrink(
            F failure, Function<F, Stream<S>> steps, BiFunction<F, S, Optional<F>> attempt, BooleanSupplier mayGoOn) {
        F smallest = failure;
        Set<S> tried = new HashSet<>();
        Iterator<S> left = steps.apply(smallest).iterator();
        while (left.hasNext() && mayGoOn.getAsBoolean()) {
            S step = left.next();
            Optional<F> simpler = tried.add(step) ? attempt.apply(smallest, step) : Optional.empty();
            if (simpler.isPresent()) {
                smallest = simpler.get();
                left = steps.apply(smallest).iterator();
            }
        }
        return smallest;
    }
}
