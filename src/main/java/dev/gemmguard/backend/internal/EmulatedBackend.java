package dev.gemmguard.backend.internal;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.BlasKernel;
import dev.gemmguard.matrix.internal.ScaledProduct;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** An NVIDIA card's arithmetic, computed on the CPU. */
public record EmulatedBackend(Card card) implements Backend {
    @Override
    public String name() {
        return "emulated-" + card;
    }

    @Override
    public Set<PrecisionMode> modes() {
        return Arrays.stream(PrecisionMode.values())
                .filter(card::supports)
                .collect(Collectors.toCollection(() -> EnumSet.noneOf(PrecisionMode.class)));
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        return new Emulator(card, mode);
    }

    @Override
    public Optional<String> whyNot(PrecisionMode mode) {
        return Optional.of("the " + card + " has no " + Names.of(Recipe.of(mode).input()) + " tensor cores");
    }

    @Override
    public BlasGemm blas(PrecisionMode mode) {
        return BlasKernel.of(
                BlasGemm.Layout.ROW_MAJOR,
                new ScaledProduct(gemm(mode), Recipe.of(mode).output()));
    }

    @Override
    public Origin origin() {
        return Origin.EMULATED;
    }

    @Override
    public String details() {
        return "a software model of the " + card + "'s tensor cores";
    }

    @Override
    public Shape typicalShape() {
        return Shape.of(16, 64, 192);
    }
}
