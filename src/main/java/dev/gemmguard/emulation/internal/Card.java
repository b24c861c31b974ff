package dev.gemmguard.emulation.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The emulated architectures, one row each. */
public enum Card {
    V100(4, 23, Card.NO_FLOOR, -19, false, 0),
    A100(8, 24, -132, -20, true, 0),
    ADA(8, 24, -132, -20, true, 16),
    H100(16, 25, -133, -21, true, 32),
    B200(16, 25, -133, -21, true, Card.THROUGH_FP16);

    /**
     * The cards that a suite runs unasked, and whose errors every budget allows for. This list is frozen: a longer one
     * would miss users' goldens and loosen their budgets.
     */
    public static final List<Card> STANDARD = List.of(V100, A100, ADA, H100, B200);

    /** Below every exponent that FP16 operands and a float32 accumulator can have. */
    private static final int NO_FLOOR = -200;

    private static final int THROUGH_FP16 = -1;

    private final int pairs;
    private final int alignedBits;
    private final int floor;
    private final int halfFloor;
    private final boolean hasBf16;
    private final int fp8Pairs;

    /** The pairs are those of one block of 16-bit or FP8 operands; the floors are for FP32 and FP16 accumulators. */
    Card(int pairs, int alignedBits, int floor, int halfFloor, boolean hasBf16, int fp8Pairs) {
        this.pairs = pairs;
        this.alignedBits = alignedBits;
        this.floor = floor;
        this.halfFloor = halfFloor;
        this.hasBf16 = hasBf16;
        this.fp8Pairs = fp8Pairs;
    }

    public static Card parse(String name) {
        return Names.find("GPU", name.replaceFirst("^emulated-", ""), List.of(values()), Card::toString);
    }

    /** What needs no tensor core runs on ordinary cores, which every card has. */
    public boolean supports(Recipe mode) {
        return unitInput(mode).isEmpty() || unit(mode).isPresent();
    }

    public Optional<TensorUnit> unit(Recipe mode) {
        return unitInput(mode).flatMap(input -> unit(input, mode.accumulator().format()));
    }

    /** The format of the tensor core that would run a mode: the narrowest that holds both operands and keeps the sums' bits. */
    public static Optional<FloatFormat> unitInput(Recipe mode) {
        FloatFormat sums = mode.accumulator().format();
        return Stream.of(FloatFormat.E4M3, FloatFormat.E5M2, FloatFormat.BF16, FloatFormat.FP16, FloatFormat.TF32)
                .sorted(Comparator.comparing(input -> input != mode.base().a().format()))
                .filter(input -> mode.usesTensorCores()
                        && input.holds(mode.a().format())
                        && input.holds(mode.b().format()))
                .filter(input -> sums == FloatFormat.FP32
                        ? input.width() > 8 || mode.accumulator().equals(Accumulator.FP8)
                        : sums == FloatFormat.FP16 && FloatFormat.FP16.holds(input))
                .findFirst();
    }

    public Optional<TensorUnit> unit(FloatFormat input, FloatFormat accumulator) {
        if (input.width() > 8) {
            return input == FloatFormat.FP16 || hasBf16 ? Optional.of(wideUnit(input, accumulator)) : Optional.empty();
        }
        // From Hopper on, only the mma instruction adds FP8 products in float16.
        boolean throughFp16 = fp8Pairs == THROUGH_FP16 || (fp8Pairs > 16 && accumulator == FloatFormat.FP16);
        return fp8Pairs == 0
                ? Optional.empty()
                : Optional.of(
                        throughFp16
                                ? new MmaUnit(wideUnit(FloatFormat.FP16, accumulator))
                                : new BlockUnit(input, accumulator, fp8Pairs, 13, 13, floor));
    }

    private BlockUnit wideUnit(FloatFormat input, FloatFormat accumulator) {
        return new BlockUnit(
                input,
                accumulator,
                pairs * 16 / input.width(),
                alignedBits,
                23,
                accumulator == FloatFormat.FP16 ? halfFloor : floor);
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
