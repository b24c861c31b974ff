package dev.gemmguard.precision.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Parallel;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A quantised format. A <em>line</em> is a row of A or a column of B, so it runs along k.
 *
 * @param lines how many neighbouring lines share a scale
 * @param length how many values of a line do
 * @param rule the one rule for scales; empty for any of the format's
 */
public record Scheme(String name, Family family, Code code, int lines, int length, Optional<ScaleRule> rule) {
    public static final int ALL = Integer.MAX_VALUE;

    /** How scales are stored. */
    public enum Family {
        /** In float32. */
        PLAIN,
        /** As powers of two. */
        MX,
        NVFP4,
        /** In float16, inside each block. */
        GGML,
        /** As small integers under a float16 for each 256 values. These can be read, and not made. */
        GGML_K
    }

    private static final List<Code> PLAIN_CODES =
            List.of(Code.INT8, Code.E4M3, Code.INT4, Code.E5M2, Code.E4M3FNUZ, Code.E5M2FNUZ);

    public static final List<Scheme> NAMED = List.of(
            named("q8_0", Family.GGML, Code.INT8, 32),
            named("q4_0", Family.GGML, Code.UINT4, 32),
            named("mxfp8", Family.MX, Code.E4M3, 32),
            named("mxfp8-e5m2", Family.MX, Code.E5M2, 32),
            named("mxfp6", Family.MX, Code.E2M3, 32),
            named("mxfp6-e3m2", Family.MX, Code.E3M2, 32),
            named("mxfp4", Family.MX, Code.E2M1, 32),
            named("nvfp4", Family.NVFP4, Code.E2M1, 16),
            named("q4_k", Family.GGML_K, Code.UINT4, 32),
            named("q5_k", Family.GGML_K, Code.UINT5, 32),
            named("q6_k", Family.GGML_K, Code.INT6, 16));

    private static Scheme named(String name, Family family, Code code, int length) {
        return new Scheme(name, family, code, 1, length, Optional.empty());
    }

    public static Scheme plain(Code code, int lines, int length) {
        String block =
                length == ALL && lines == ALL ? "tensor" : length == ALL && lines == 1 ? "row" : lines + "x" + length;
        return new Scheme(code + "/" + block, Family.PLAIN, code, lines, length, Optional.empty());
    }

    /** Reads a name or {@code CODE/BLOCK}, either of which {@code /RULE} may follow. */
    public static Scheme parse(String text) {
        List<String> parts = Stream.of(
                        text.toLowerCase(Locale.ROOT).replace('\u00d7', 'x').split("/", -1))
                .map(part -> part.replaceAll("[\\s\\h]", ""))
                .toList();
        String first = Names.find(
                "quantised format",
                parts.get(0).replaceFirst("^fp8-", ""),
                Stream.concat(NAMED.stream(), PLAIN_CODES.stream())
                        .map(Object::toString)
                        .toList(),
                name -> name);
        Optional<Scheme> named =
                NAMED.stream().filter(scheme -> scheme.name.equals(first)).findFirst();
        Scheme scheme = named.orElseGet(
                () -> withBlock(Code.valueOf(first.toUpperCase(Locale.ROOT)), parts.size() > 1 ? parts.get(1) : ""));
        String rule = String.join("/", parts.subList(named.isPresent() ? 1 : 2, parts.size()));
        return rule.isEmpty()
                ? scheme
                : scheme.with(Names.find("scale rule of " + scheme, rule, scheme.rules(), Object::toString));
    }

    private static Scheme withBlock(Code code, String block) {
        if (block.matches("tensor|row")) {
            return plain(code, block.equals("row") ? 1 : ALL, ALL);
        }
        if (!block.matches("[1-9]\\d{0,8}x[1-9]\\d{0,8}")) {
            throw new GemmGuardException(code + " needs the values that share a scale: " + code + "/tensor, " + code
                    + "/row, or a block such as " + code + "/1x128");
        }
        return plain(
                code, Integer.parseInt(block.replaceFirst("x.*", "")), Integer.parseInt(block.replaceFirst(".*x", "")));
    }

    public Scheme with(ScaleRule chosen) {
        return new Scheme(name, family, code, lines, length, Optional.of(chosen));
    }

    public Scheme withAnyRule() {
        return new Scheme(name, family, code, lines, length, Optional.empty());
    }

    /** The rules that honest quantisers follow, the usual one first. */
    public List<ScaleRule> rules() {
        return rule.map(List::of).orElseGet(() -> switch (family) {
            case PLAIN ->
                code.isInteger()
                        ? List.of(ScaleRule.ABSMAX, ScaleRule.HALF_STEP, ScaleRule.FULL_RANGE, ScaleRule.MINMAX)
                        : List.of(ScaleRule.ABSMAX, ScaleRule.RCEIL);
            case MX -> List.of(ScaleRule.FLOOR, ScaleRule.RCEIL, ScaleRule.CEIL, ScaleRule.EVEN);
            case NVFP4 -> List.of(ScaleRule.TWO_LEVEL, ScaleRule.CLAMPED);
            case GGML -> List.of(ScaleRule.GGML);
            case GGML_K -> List.of();
        });
    }

    public List<Scheme> variants() {
        return rules().stream().map(this::with).toList();
    }

    public ScaleRule usualRule() {
        return rule.orElseGet(
                () -> rules().stream()
                        .findFirst()
                        .orElseThrow(
                                () -> new GemmGuardException(
                                        name
                                                + " has no quantiser here, because llama.cpp's is a search; read such tensors from a GGUF file")));
    }

    /** Where the format's own tool sends ties. */
    public Rounding usualRounding() {
        return family == Family.GGML ? Rounding.NEAREST_AWAY : Rounding.NEAREST_EVEN;
    }

    public ScaleRule.Step step(Span block, Supplier<Span> tensor) {
        return usualRule().choose(code, block, tensor);
    }

    /** Whether the codes are no coarser, in blocks that are no larger. */
    boolean isAtLeast(Scheme other) {
        return (code.isInteger() == other.code.isInteger() || code.width() > other.code.width())
                && code.bits() >= other.code.bits()
                && code.width() >= other.code.width()
                && lines <= other.lines
                && length <= other.length;
    }

    @Override
    public String toString() {
        return name + rule.map(chosen -> "/" + chosen).orElse("");
    }

    /** The bits that a value takes with its share of the scales, in a matrix of so many lines of such a length. */
    public double bitsPerValue(int allLines, int allLength) {
        int ofScale = family == Family.PLAIN ? 32 : family == Family.GGML ? 16 : 8;
        return code.width()
                + (double) ofScale
                        * Parallel.ceilDiv(allLines, lines)
                        * Parallel.ceilDiv(allLength, length)
                        / allLines
                        / allLength;
    }
}
