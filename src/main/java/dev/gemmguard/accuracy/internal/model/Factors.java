package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The matrices behind an operation that lowers to products. Each is built once, when first needed. */
public final class Factors {
    public final Lowering lowering;
    public final List<Dense> inputs;
    private final Map<Integer, Dense> left = new ConcurrentHashMap<>();
    private final Map<Integer, Dense> right = new ConcurrentHashMap<>();

    private final Map<List<?>, Lines> lines = new ConcurrentHashMap<>();

    public Factors(Lowering lowering, List<Dense> inputs) {
        this.lowering = lowering;
        this.inputs = inputs;
    }

    public Dense a(int part) {
        return left.computeIfAbsent(part, unused -> lowering.lowerA(inputs.get(0), part));
    }

    public Dense b(int part) {
        return right.computeIfAbsent(part, unused -> lowering.lowerB(inputs.get(1), part));
    }

    public Lines lines(boolean ofA, int part) {
        return lines.computeIfAbsent(
                List.of(ofA, part), unused -> new Lines(ofA ? a(part) : b(part), ofA, inputs.get(ofA ? 0 : 1)));
    }

    /** An operand that arrived quantised. */
    public Optional<Scaled> scaled(boolean ofA) {
        return inputs.get(ofA ? 0 : 1) instanceof Scaled scaled ? Optional.of(scaled) : Optional.empty();
    }

    /** Whether a kernel of the mode has scales to apply. */
    public boolean hasScales(Recipe mode) {
        return mode.quantises() || scaled(true).isPresent() || scaled(false).isPresent();
    }

    /** The mode, less the rounding of operands that already are its codes. */
    public Recipe acting(Recipe mode) {
        Function<Boolean, Input> input = ofA ->
                scaled(ofA).filter(scaled -> scaled.arrivesIn(mode.input(ofA))).isPresent()
                        ? Input.EXACT
                        : mode.input(ofA);
        return mode.withInputs(input.apply(true), input.apply(false));
    }

    /** Refuses operands that the mode has no meaning for, where a budget would be wide and say nothing. */
    public void requireFit(Recipe mode) {
        for (boolean ofA : new boolean[] {true, false}) {
            Input input = acting(mode).input(ofA);
            String name = lowering.inputs().get(ofA ? 0 : 1).name();
            Optional<Scaled> scaled = scaled(ofA);
            if (scaled.isPresent() && !input.isQuantised() && input.format().width() == 8) {
                throw new GemmGuardException(name + " holds " + scaled.get().code() + " codes, which are not the "
                        + input.format() + " that " + mode + " multiplies; declare their format with +"
                        + (ofA ? "a" : "b") + "=");
            }
            if (mode.isInteger()
                    && !input.isQuantised()
                    && scaled.map(Scaled::codes).orElse(inputs.get(ofA ? 0 : 1)).find(value -> !Code.isByte(value))
                            >= 0) {
                throw new GemmGuardException(
                        mode + " multiplies 8-bit integers, but " + name
                                + " holds other numbers. For a kernel that quantises them, declare that, as in int8+in=int8/row");
            }
        }
    }

    /** The codes that a kernel of the mode multiplies, if it multiplies codes. */
    public Optional<Code> code(boolean ofA, Recipe mode) {
        return acting(mode)
                .input(ofA)
                .scheme()
                .map(Scheme::code)
                .or(() -> scaled(ofA).map(Scaled::code))
                .or(() -> Optional.of(Code.INT8).filter(unused -> mode.isInteger()))
                .or(() ->
                        Optional.of(Code.E4M3).filter(unused -> mode.input(ofA).format() == FloatFormat.E4M3));
    }
}
