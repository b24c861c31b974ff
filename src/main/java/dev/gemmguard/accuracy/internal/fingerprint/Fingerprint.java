package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Optional;

/**
 * What a case's own data says of the arithmetic, and what it leaves for a probe.
 *
 * @param found the coarser arithmetic or the fault that the errors follow
 * @param open what the data could not settle, where nothing was found
 * @param needsProbe whether to probe the kernel even if nothing failed: a doubt is open, or coarser operands in a part of the
 *     result could escape both the budget and the fingerprint's sample
 * @param bitsOfA keeping fewer bits of A than this would change the result
 * @param bitsOfB the same for B
 * @param bitsOfSplits the same for a split format. It drops the product of its low terms, so it can change a result that a
 *     single term of fewer bits would not
 * @param nearest among the roundings that the mode covers, the one that the result is nearest to
 * @param shares present where the kernel was seen to quantise
 */
public record Fingerprint(
        Optional<Recognised> found,
        Optional<Doubt> open,
        boolean needsProbe,
        int bitsOfA,
        int bitsOfB,
        int bitsOfSplits,
        Recipe nearest,
        Optional<Shares> shares) {
    public static final Fingerprint NONE =
            new Fingerprint(Optional.empty(), Optional.empty(), false, 0, 0, 0, Presets.FP64, Optional.empty());

    /** The RMS relative error that quantising costs on the sample, and what the kernel adds to it. */
    public record Shares(double quantising, double kernel) {}

    /**
     * What neither the budget nor the fingerprint could settle.
     *
     * @param isOfRounding whether it is about a coarser arithmetic, which a probe would measure
     */
    public record Doubt(Weight weight, boolean isOfRounding, String text) {
        /** From the least to the most. */
        public enum Weight {
            /** It would cost this result less than the declared mode may. */
            HARMLESS,
            /** It would matter, and the data cannot tell. */
            OPEN,
            /** The result leans toward it, on too little evidence to fail. */
            LIKELY
        }
    }

    /** Whether arithmetic that was found on other data is coarser than declared in a way that would change this result. */
    public boolean isChangedBy(Recipe measured, Recipe declared) {
        // An operand that loses nothing here counts as declared. So do rounding and promotion, which the budget judges.
        Recipe onThisData = measured.withInputs(
                        losesBits(measured.a(), bitsOfA) ? measured.a() : declared.a(),
                        losesBits(measured.b(), bitsOfB) ? measured.b() : declared.b())
                .withRound(declared.round())
                .withSums(measured.accumulator(), declared.promote(), measured.partials());
        return !onThisData.isAtLeast(declared);
    }

    /** A split loses nothing of an operand that its leading term holds. */
    private boolean losesBits(Input kept, int bitsOfOperand) {
        boolean splitLoses =
                kept.terms() > 1 && kept.bits() < bitsOfSplits && kept.high().bits() < bitsOfOperand;
        return kept.bits() < bitsOfOperand || splitLoses;
    }
}
