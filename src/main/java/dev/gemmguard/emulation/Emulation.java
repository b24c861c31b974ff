package dev.gemmguard.emulation;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.List;

/**
 * What a library returns on a card, computed on the CPU. It starts each element's sum from zero, runs along k on the
 * card's matrix units, and then applies the scales and rounds the output.
 *
 * <pre>{@code
 * Emulation h100 = Emulation.of("h100", DeclaredMode.parse("fp8-e4m3+promote=128+out=bf16")).withSplitK(2);
 * Tensor result = h100.multiply(a.quantise("e4m3/tensor"), b.quantise("e4m3/tensor"));
 * }</pre>
 */
public final class Emulation {
    private final Card card;
    private final DeclaredMode mode;
    private final Emulator emulator;

    private Emulation(Card card, DeclaredMode mode, int splits) {
        this.card = card;
        this.mode = mode;
        emulator = new Emulator(card, Handles.open(mode), splits);
    }

    /** A card as the command {@code emulate} names it. An unknown one, or a mode that it lacks, is an error that lists the valid ones. */
    public static Emulation of(String card, Mode mode) {
        return new Emulation(Card.parse(card), mode.declared(), 1);
    }

    /** The same with k shared out among so many partial sums, in whole tiles of 128. */
    public Emulation withSplitK(int splits) {
        return new Emulation(card, mode, splits);
    }

    /** A is m by k and B is k by n. Either may be quantised. */
    public Tensor multiply(Tensor a, Tensor b) {
        if (a.sizes().length != 2 || b.sizes().length != 2) {
            throw new GemmGuardException("the emulator multiplies two matrices, and not " + a + " by " + b);
        }
        Dense result =
                emulator.product(Handles.open(a).values(), Handles.open(b).values());
        return Handles.wrap(Tensor.class, new Shaped(List.of(result.rows(), result.columns()), result));
    }

    /** Whether the unit matches recordings from the real card. If not, it is a published model, or a chain on ordinary cores. */
    public boolean isConfirmed() {
        return emulator.isConfirmed();
    }

    /** The card, and what its model rests on. */
    @Override
    public String toString() {
        return emulator.mode() + " by " + emulator.provenance().details();
    }
}
