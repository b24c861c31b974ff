package dev.gemmguard.accuracy.internal.fingerprint;

import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Optional;

/** What a case's own data says of the arithmetic, and what it leaves for a probe. */
public final class Fingerprint {
    public static final Fingerprint NONE =
            new Fingerprint(Optional.empty(), Optional.empty(), false, 0, 0, Presets.FP64, Optional.empty());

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

    private final Optional<Shares> shares;

    public final Optional<Recognised> found;

    /** Among the roundings that the mode covers, the one that the result is nearest to. */
    public final Recipe nearest;

    private final Optional<Doubt> open;
    private final boolean loose;
    private final int bitsOfA;
    private final int bitsOfB;

    /** Keeping fewer than the given bits of A or of B would change this result. */
    Fingerprint(
            Optional<Recognised> found,
            Optional<Doubt> open,
            boolean loose,
            int bitsOfA,
            int bitsOfB,
            Recipe nearest,
            Optional<Shares> shares) {
        this.shares = shares;
        this.found = found;
        this.open = open;
        this.loose = loose;
        this.bitsOfA = bitsOfA;
        this.bitsOfB = bitsOfB;
        this.nearest = nearest;
    }

    /** Present where the kernel was seen to quantise. */
    public Optional<Shares> shares() {
        return shares;
    }

    public Optional<Doubt> open() {
        return open;
    }

    /** Whether coarser arithmetic in a part of the result could escape both the budget and the fingerprint's sample. */
    public boolean isLoose() {
        return loose;
    }

    /** Whether arithmetic that a probe measured is coarser than declared in a way that would change this result. */
    public boolean isChangedBy(Recipe measured, Recipe declared) {
        return !measured.withInputs(
                        measured.a().bits() < bitsOfA ? measured.a() : declared.a(),
                        measured.b().bits() < bitsOfB ? measured.b() : declared.b())
                .withRound(declared.round())
                .withSums(measured.accumulator(), declared.promote(), measured.partials())
                .isAtLeast(declared);
    }
}
