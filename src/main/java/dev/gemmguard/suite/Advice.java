package dev.gemmguard.suite;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.suite.internal.advice.Choice;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which precision some tensors can afford: each mode's error on them, its memory and its speed-up.
 *
 * <pre>{@code
 * Advice advice = Advice.of(Layer.parse("linear:64x256:128").inputs("fc1", x, weight), "h100", 10);
 * System.out.println(advice);
 * }</pre>
 *
 * <p>A batch is judged by its first entry, and a convolution is timed as the plain product that it lowers to. A format
 * that the card has no unit for counts as its 16-bit speed. Underflow is noted where it takes over 0.5% of an operand.
 */
public final class Advice {
    private final Advised advised;

    private Advice(LayerInputs inputs, String gpu, double bits, Optional<Backend> backend, DeclaredMode... modes) {
        advised = Advisor.advise(
                new Advisor.Question(
                        Card.parse(gpu),
                        bits,
                        Stream.of(modes).map(Handles::open).toList(),
                        backend),
                Handles.open(inputs).computation(),
                Handles.open(inputs).source().inputs(true));
    }

    /** Errors are those of the emulated card, and speed-ups its maker's published peaks. With no modes, all that it has are tried. */
    public static Advice of(LayerInputs inputs, String gpu, double effectiveBits, DeclaredMode... modes) {
        return new Advice(inputs, gpu, effectiveBits, Optional.empty(), modes);
    }

    /** The same, except that the back end runs and times the modes that it has. */
    public static Advice measuredOn(
            Backend backend, LayerInputs inputs, String gpu, double effectiveBits, DeclaredMode... modes) {
        return new Advice(inputs, gpu, effectiveBits, Optional.of(Engine.available(backend)), modes);
    }

    /** The fastest mode that keeps the bits; empty if none does. */
    public Optional<DeclaredMode> recommended() {
        return advised.recommended().map(choice -> Handles.wrap(DeclaredMode.class, choice.mode()));
    }

    /** What each mode keeps, the fastest first. */
    public Map<DeclaredMode, Double> effectiveBits() {
        return advised.options().stream()
                .collect(Collectors.toMap(
                        choice -> Handles.wrap(DeclaredMode.class, choice.mode()),
                        Choice::effectiveBits,
                        (first, second) -> first,
                        LinkedHashMap::new));
    }

    /** The whole table, with what overflows and where each figure comes from. */
    @Override
    public String toString() {
        return advised.toString();
    }
}
