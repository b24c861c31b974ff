package dev.gemmguard.backend;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.internal.remote.Child;
import dev.gemmguard.backend.internal.remote.RemoteGemm;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A library in a child process: PyTorch, or any program that speaks the protocol. Its greeting says what it can do. */
record ChildBackend(String name, BiFunction<Settings, Boolean, Child> start) implements Backend {
    private JsonNode greeting() {
        return start.apply(Scope.current().settings(), false).greeting();
    }

    @Override
    public Optional<String> unavailable() {
        try {
            spellings();
            return Optional.empty();
        } catch (GemmGuardException e) {
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private Map<DeclaredMode, String> spellings() {
        return greeting()
                .path("modes")
                .valueStream()
                .map(JsonNode::asText)
                .collect(Collectors.toMap(DeclaredMode::parse, text -> text, (first, second) -> first));
    }

    @Override
    public Set<PrecisionMode> modes() {
        return Stream.of(PrecisionMode.values())
                .filter(mode -> spellings().containsKey(DeclaredMode.of(mode)))
                .collect(Collectors.toSet());
    }

    @Override
    public Set<DeclaredMode> declaredModes() {
        return spellings().keySet().stream()
                .filter(mode -> !mode.equals(DeclaredMode.of(mode.preset())))
                .collect(Collectors.toSet());
    }

    @Override
    public Optional<String> whyNot(PrecisionMode mode) {
        return Optional.of(greeting().path("missing").path(mode.toString()).asText())
                .filter(reason -> !reason.isEmpty());
    }

    @Override
    public Gemm gemm(PrecisionMode mode) {
        return gemm(DeclaredMode.of(mode));
    }

    @Override
    public Gemm gemm(DeclaredMode mode) {
        Backends.require(this, spellings().containsKey(mode) ? null : mode.preset());
        return kernel(Optional.ofNullable(
                spellings().getOrDefault(mode, spellings().get(DeclaredMode.of(mode.preset())))));
    }

    @Override
    public Optional<Gemm> untouched() {
        return modes().contains(PrecisionMode.FP32) ? Optional.of(kernel(Optional.empty())) : Optional.empty();
    }

    /** No library has batches or convolutions in FP8. */
    private Gemm kernel(Optional<String> mode) {
        Settings settings = Scope.current().settings();
        boolean isFp8 = mode.map(Recipe::parse)
                .filter(recipe -> recipe.a().format().width() == 8)
                .isPresent();
        return new RemoteGemm(
                () -> start.apply(settings, mode.isEmpty()),
                mode,
                isFp8
                        ? List.of()
                        : greeting()
                                .path("operations")
                                .valueStream()
                                .map(JsonNode::asText)
                                .toList(),
                new Provenance(origin(), details()),
                Optional.empty());
    }

    @Override
    public Origin origin() {
        return unavailable().isPresent()
                ? Origin.HARDWARE
                : Names.find(
                        "origin",
                        greeting().path("origin").asText("hardware"),
                        List.of(Origin.values()),
                        Origin::toString);
    }

    @Override
    public String details() {
        return unavailable().isPresent() ? "" : greeting().path("details").asText();
    }

    @Override
    public boolean isReproducible() {
        return false;
    }

    @Override
    public Shape typicalShape() {
        return greeting().path("accelerator").asBoolean() ? Shape.of(2048, 2048, 2048) : Backend.super.typicalShape();
    }
}
