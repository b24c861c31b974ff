package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of the built-in formulas. */
final class FormulaOptions {
    static final List<String> NAMES = List.of(
            "--epsilon",
            "--residual",
            "--one-plus-weight",
            "--base",
            "--interleaved",
            "--soft-cap",
            "--window",
            "--sinks");

    @Option(names = "--epsilon", paramLabel = "E", order = 22, description = "For the norms. Default: 1e-5.")
    private @Nullable String epsilon;

    @Option(names = "--residual", paramLabel = "FILE", order = 22, description = "For rms-norm: added to X first.")
    private @Nullable String residual;

    @Option(
            names = "--one-plus-weight",
            order = 22,
            description = "For rms-norm: multiply by 1 + WEIGHT, as Gemma does.")
    private boolean onePlusWeight;

    @Option(names = "--base", paramLabel = "B", order = 22, description = "For rope. Default: 10000.")
    private @Nullable String base;

    @Option(names = "--interleaved", order = 22, description = "For rope: rotate neighbours, and not the two halves.")
    private boolean interleaved;

    @Option(
            names = "--soft-cap",
            paramLabel = "C",
            order = 22,
            description = "For attention: the scores become C * tanh(scores / C).")
    private @Nullable String softCap;

    @Option(
            names = "--window",
            paramLabel = "N",
            order = 22,
            description = "For attention: the keys that a causal query sees, its own among them.")
    private @Nullable String window;

    @Option(
            names = "--sinks",
            paramLabel = "FILE",
            order = 22,
            description = "For attention: one more score for each head, which has no value.")
    private @Nullable String sinks;

    /** One that the operation does not take is an error. */
    Map<String, String> given(String operation, List<String> taken) {
        Map<String, String> given = new HashMap<>();
        BiConsumer<String, @Nullable String> put = (name, value) -> {
            if (value != null && !taken.contains(name)) {
                throw new GemmGuardException("--op " + operation + " takes no --" + name);
            } else if (value != null) {
                given.put(name, value);
            }
        };
        put.accept("epsilon", epsilon);
        put.accept("residual", residual == null ? null : "");
        put.accept("one-plus-weight", onePlusWeight ? "" : null);
        put.accept("base", base);
        put.accept("interleaved", interleaved ? "" : null);
        put.accept("soft-cap", softCap);
        put.accept("window", window);
        put.accept("sinks", sinks == null ? null : "");
        return given;
    }

    Stream<String> files() {
        return Stream.concat(Stream.ofNullable(residual), Stream.ofNullable(sinks));
    }
}
