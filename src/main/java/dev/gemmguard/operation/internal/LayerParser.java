package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads the text form of any operation: a kind, sizes after colons, and options after commas. */
final class LayerParser {
    private static final List<String> FUSED = List.of("bias", "relu", "gelu", "gelu-tanh", "silu");

    /** One row for each kind of layer, with its form and the options that it takes. */
    private record Kind(
            String name, int fields, String form, List<String> options, Function<LayerParser, Computation> read) {}

    /** The one kind that goes without its name. */
    private static final Kind PRODUCT =
            new Kind("product", 1, "MxNxK, such as 64x512x4096", List.of(), LayerParser::product);

    private static final List<Kind> OWN = List.of(
            PRODUCT,
            new Kind("batch", 1, "batch:COUNTxMxNxK, such as batch:8x64x64x32", List.of(), LayerParser::batch),
            new Kind(
                    "linear",
                    2,
                    "linear:X:N, such as linear:4x16x256:128",
                    with(FUSED, "x", "weight"),
                    parser -> parser.fused(parser.linear())),
            new Kind(
                    "matmul",
                    2,
                    "matmul:A:B, such as matmul:8x16x64:64x32",
                    with(FUSED, "a", "b"),
                    parser -> parser.fused(parser.matmul(parser.sizes(0), parser.sizes(1)))),
            new Kind(
                    "conv",
                    2,
                    "conv:NxCxHxW:FILTERSxHxW[,stride=S][,padding=P][,dilation=D][,groups=G][,nhwc]",
                    with(FUSED, "stride", "padding", "dilation", "groups", "nhwc"),
                    parser -> parser.fused(parser.convolution())),
            new Kind(
                    "complex",
                    2,
                    "complex:A:B, such as complex:64x128:128x32",
                    List.of("a", "b"),
                    LayerParser::complex),
            new Kind(
                    "attention",
                    3,
                    "attention:Q[:K[:V]], such as attention:1x8x128x64",
                    with(AttentionFormula.OPTIONS, "causal", "scale", "boolean-mask", "additive-mask"),
                    parser -> AttentionFormula.of(parser.attention(), parser.options)));

    private static final List<Kind> KINDS = Stream.concat(
                    OWN.stream(),
                    Builtin.ALL.stream()
                            .map(builtin -> new Kind(
                                    builtin.name(),
                                    builtin.operands().size() + 1,
                                    builtin.name() + ":SIZES, such as " + builtin.name() + ":32x1024",
                                    builtin.options(),
                                    parser -> builtin.layer(
                                            IntStream.range(0, Math.max(1, parser.fields.size() - 1))
                                                    .mapToObj(parser::sizes)
                                                    .toList(),
                                            parser.options))))
            .toList();

    private final List<String> fields;
    private final Map<String, String> options = new LinkedHashMap<>();
    private final Kind kind;

    private LayerParser(String text) {
        List<String> parts = List.of(text.replaceAll("[\\s\\h]", "")
                .toLowerCase(Locale.ROOT)
                .replace('\u00d7', 'x')
                .split(",", -1));
        boolean isNamed = parts.get(0).matches("(?s).*:.*|[a-z-]{3,}");
        fields = List.of(((isNamed ? "" : PRODUCT.name() + ":") + parts.get(0)).split(":", -1));
        kind = Names.find("kind of layer", fields.get(0), KINDS, Kind::name);
        for (String option : parts.subList(1, parts.size())) {
            options.put(
                    Names.find(kind.name() + " option", option.replaceFirst("=.*", ""), kind.options(), name -> name),
                    option.replaceFirst("[^=]*=?", ""));
        }
        if (fields.size() > 1 + kind.fields()) {
            throw malformed();
        }
    }

    /** What a matrix kernel can be given: no more than a product, a batch or a convolution. */
    static Lowering parseShape(String text) {
        Computation parsed = parse("shape", text);
        if (parsed instanceof Stacked || parsed instanceof ConvGeometry) {
            return (Lowering) parsed;
        }
        throw new GemmGuardException(
                "shape " + Text.quote(text) + " is a layer, and not of the form " + PRODUCT.form());
    }

    static Computation parse(String what, String text) {
        try {
            LayerParser parser = new LayerParser(text);
            return parser.kind.read().apply(parser);
        } catch (GemmGuardException e) {
            throw new GemmGuardException(what + " " + Text.quote(text) + ": " + e.getMessage(), e);
        }
    }

    private static List<String> with(List<String> some, String... more) {
        return Stream.concat(some.stream(), Stream.of(more)).toList();
    }

    private GemmGuardException malformed() {
        return new GemmGuardException("it is not of the form " + kind.form());
    }

    private List<Integer> sizes(int field) {
        return sizes(field + 1 < fields.size() ? fields.get(field + 1) : "");
    }

    private List<Integer> sizes(String spelt) {
        if (!spelt.matches("\\d{1,9}(x\\d{1,9}){0,15}")) {
            throw malformed();
        }
        return Stream.of(spelt.split("x", -1)).map(Integer::valueOf).toList();
    }

    private Optional<String> option(String name) {
        return Optional.ofNullable(options.get(name));
    }

    private Lowering linear() {
        Matmul plain = Matmul.linear(sizes(0), Sizes.followedBy(sizes(1), Sizes.fromEnd(sizes(0), 1)));
        return option("x").or(() -> option("weight")).isEmpty()
                ? plain
                : new QuantisedLinear(plain, option("x"), option("weight"));
    }

    private Matmul matmul(List<Integer> a, List<Integer> b) {
        return new Matmul(a, b, !stored("a").equals("n"), !stored("b").equals("n"));
    }

    /** As in BLAS: as it is, transposed, or conjugated and transposed. */
    private String stored(String operand) {
        return Names.find("form of " + operand, option(operand).orElse("n"), List.of("n", "t", "h"), form -> form);
    }

    private Computation complex() {
        return new ComplexProduct(
                matmul(sizes(0), sizes(1)), stored("a").equals("h"), stored("b").equals("h"));
    }

    private List<Integer> exactly(int count, List<Integer> sizes) {
        if (sizes.size() != count) {
            throw malformed();
        }
        return sizes;
    }

    private Lowering product() {
        List<Integer> sizes = exactly(3, sizes(0));
        return Lowering.plain(sizes.get(0), sizes.get(1), sizes.get(2));
    }

    private Lowering batch() {
        List<Integer> sizes = exactly(4, sizes(0));
        return Stacked.batch(sizes.get(0), new Dims(sizes.get(1), sizes.get(2), sizes.get(3)));
    }

    private Lowering convolution() {
        return ConvOptions.of(this::option).convolution(exactly(4, sizes(0)), exactly(3, sizes(1)));
    }

    private Computation fused(Lowering product) {
        List<String> activations =
                FUSED.stream().skip(1).filter(options::containsKey).toList();
        if (activations.size() > 1) {
            throw new GemmGuardException("it has more than one activation");
        }
        return Fused.of(
                product,
                option("bias").map(spelt -> spelt.isEmpty() ? Fused.usualBias(product) : sizes(spelt)),
                activations.stream().map(Activation::parse).findFirst().orElse(Activation.NONE));
    }

    private Attention attention() {
        List<Integer> q = sizes(0);
        List<Integer> k = fields.size() > 2 ? sizes(1) : q;
        Function<String, Optional<Attention.Mask>> mask = name -> option(name)
                .map(spelt -> new Attention.Mask(
                        spelt.isEmpty() ? List.of(Sizes.fromEnd(q, 2), Sizes.fromEnd(k, 2)) : sizes(spelt),
                        name.startsWith("boolean")));
        if (option("scale")
                        .filter(spelt -> !spelt.matches("-?\\d+(\\.\\d+)?(e[+-]?\\d{1,3})?"))
                        .isPresent()
                || Stream.of("boolean-mask", "additive-mask").allMatch(options::containsKey)) {
            throw new GemmGuardException("it takes one mask at most, and a scale that is a number");
        }
        return new Attention(
                q,
                k,
                fields.size() > 3 ? sizes(2) : k,
                option("causal")
                        .map(from -> Names.find(
                                                "alignment",
                                                from.isEmpty() ? "start" : from,
                                                List.of("start", "end"),
                                                name -> name)
                                        .equals("end")
                                ? Attention.Causal.FROM_END
                                : Attention.Causal.FROM_START)
                        .orElse(Attention.Causal.NO),
                option("scale").stream().mapToDouble(Double::parseDouble).findFirst(),
                mask.apply("boolean-mask").or(() -> mask.apply("additive-mask")));
    }
}
