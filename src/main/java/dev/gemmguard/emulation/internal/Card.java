package dev.gemmguard.emulation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Accumulator;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The emulated architectures, one row each. */
public enum Card {
    V100(new NvidiaCores(4, 23, NvidiaCores.NO_FLOOR, -19, false, NvidiaCores.Fp8.NONE), true),
    A100(new NvidiaCores(8, 24, -132, -20, true, NvidiaCores.Fp8.NONE), true),
    ADA(new NvidiaCores(8, 24, -132, -20, true, NvidiaCores.Fp8.ADA), true),
    H100(new NvidiaCores(16, 25, -133, -21, true, NvidiaCores.Fp8.HOPPER), true),
    B200(new NvidiaCores(16, 25, -133, -21, true, NvidiaCores.Fp8.THROUGH_FP16), true),
    /** The same card, with FP8, FP6 and FP4 on its own units, which libraries probably use. */
    B200_NATIVE(new NvidiaCores(16, 25, -133, -21, true, NvidiaCores.Fp8.BLACKWELL), true),
    MI200(
            (a, b, sums) -> Optional.<TensorUnit>of(new Cdna2Unit(a, b))
                    .filter(unused -> a.width() == 16 && sums == FloatFormat.FP32),
            false),
    MI300X(
            (a, b, sums) -> Optional.<TensorUnit>of(new Cdna3Unit(a, b))
                    .filter(unused -> sums == FloatFormat.FP32 && (a.width() > 8 || (isFnuz(a) && isFnuz(b)))),
            true);

    /**
     * The cards that a suite runs unasked, and whose errors every budget allows for. This list is frozen: a longer one would
     * miss users' goldens and loosen their budgets.
     */
    public static final List<Card> STANDARD = List.of(V100, A100, ADA, H100, B200);

    /** Other cards with the same matrix units. */
    private static final Map<String, Card> PRODUCTS = Map.of(
            "volta|titanv", V100,
            "ampere|a(2|10g?|30|40|800)|(rtx)?(30\\d0(ti)?|a\\d000)", A100,
            "lovelace|l(4|20|40s?)|(rtx)?(40\\d0(ti|super)*|\\d000ada)", ADA,
            "hopper|g?h200|h(20|800)", H100,
            "blackwell|b100|gb200", B200,
            "cdna2|mi2[15]0x?", MI200,
            "cdna3|mi300a?|mi325x?", MI300X);

    /** A card's unit for the formats of A, of B and of the sums. */
    interface Cores {
        Optional<TensorUnit> unit(FloatFormat a, FloatFormat b, FloatFormat sums);
    }

    @SuppressWarnings("ImmutableEnumChecker") // Cores have no state.
    private final Cores cores;

    private final boolean recorded;

    Card(Cores cores, boolean recorded) {
        this.cores = cores;
        this.recorded = recorded;
    }

    public static Card parse(String name) {
        PRODUCTS.forEach((products, card) -> {
            if (name.toLowerCase(Locale.ROOT)
                    .replaceAll("nvidia|geforce|amd|emulated|[\\s_-]", "")
                    .matches(products)) {
                throw new GemmGuardException("GPUs go by one card of their architecture, and for " + Text.quote(name)
                        + " that is '" + card + "'");
            }
        });
        return Names.find("GPU", name.replaceFirst("^emulated-", ""), List.of(values()), Card::toString);
    }

    static boolean isFnuz(FloatFormat format) {
        return format == FloatFormat.E4M3FNUZ || format == FloatFormat.E5M2FNUZ;
    }

    /** What needs no tensor core runs on ordinary cores, which every card has. */
    public boolean supports(Recipe mode) {
        return unitInput(mode).isEmpty() || unit(mode).isPresent();
    }

    public Optional<TensorUnit> unit(Recipe mode) {
        FloatFormat sums = mode.accumulator().format();
        boolean isFp8 = mode.usesTensorCores()
                && mode.a().format().width() == 8
                && mode.b().format().width() == 8;
        // Units that keep every bit of their FP8 sums also run a mode that asks for that.
        Optional<TensorUnit> ofFp8 = isFp8
                        && (mode.accumulator().equals(Accumulator.FP8)
                                || sums == FloatFormat.FP16
                                || this == MI300X
                                || this == B200_NATIVE)
                ? unit(mode.a().format(), mode.b().format(), sums)
                : Optional.empty();
        return ofFp8.or(() -> unitInput(mode).flatMap(input -> unit(input, input, sums)));
    }

    /** The format of the tensor core that would run a mode: the narrowest that holds both operands and keeps the sums' bits. */
    private static Optional<FloatFormat> unitInput(Recipe mode) {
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

    public Optional<TensorUnit> unit(FloatFormat a, FloatFormat b, FloatFormat sums) {
        return sums == FloatFormat.FP32 || sums == FloatFormat.FP16 ? cores.unit(a, b, sums) : Optional.empty();
    }

    /** The mode as this card runs it when nothing else is asked for: the MI300 cuts float32 to XF32. */
    public Recipe own(Recipe mode) {
        return this == MI300X
                        && mode.round().isEmpty()
                        && !mode.isSplit()
                        && unit(mode)
                                .filter(unit -> unit.input() == FloatFormat.TF32)
                                .isPresent()
                ? mode.withRound(Optional.of(Rounding.TRUNCATE))
                : mode;
    }

    /** Whether the unit that runs a mode gives the bits of recordings from the real card. */
    public boolean isConfirmed(Recipe mode) {
        return recorded
                && unit(mode)
                        .filter(unit -> this != B200_NATIVE
                                || unit instanceof MmaUnit
                                || unit.input().width() > 8)
                        .isPresent();
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
