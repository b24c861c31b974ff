package dev.gemmguard.backend;

import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.BlasGemm;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.internal.FullBlas;
import dev.gemmguard.operation.internal.kernel.ScaledProduct;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** A card's arithmetic, computed on the CPU. */
record EmulatedBackend(Card card) implements Backend {
    @Override
    public String name() {
        return "emulated-" + card;
    }

    @Override
    public Set<PrecisionMode> modes() {
        return Arrays.stream(PrecisionMode.values())
                .filter(mode -> card.supports(Handles.open(mode.declared())))
                .collect(Collectors.toCollection(() -> EnumSet.noneOf(PrecisionMode.class)));
    }

    @Override
    public Set<DeclaredMode> declaredModes() {
        return Emulator.ownModes(card).stream()
                .map(each -> Handles.wrap(DeclaredMode.class, each))
                .collect(Collectors.toSet());
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        return gemm(DeclaredMode.of(mode));
    }

    @Override
    public Gemm gemm(DeclaredMode mode) {
        return new Emulator(card, Handles.open(mode));
    }

    @Override
    public Optional<String> whyNot(PrecisionMode mode) {
        return Optional.of(
                "the " + card + " has no " + Handles.open(mode.declared()).a().format() + " tensor cores");
    }

    @Override
    public BlasGemm blas(PrecisionMode mode) {
        Emulator emulator = new Emulator(card, Handles.open(mode.declared()));
        return FullBlas.of(
                new ScaledProduct(
                        emulator::product, Handles.open(mode.declared()).output()),
                emulator.provenance());
    }

    @Override
    public Origin origin() {
        return Origin.EMULATED;
    }

    @Override
    public String details() {
        return Emulator.provenance(card).details();
    }

    @Override
    public Shape typicalShape() {
        return Shape.of(16, 64, 192);
    }
}
