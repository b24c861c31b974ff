package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.AttentionFormula;
import dev.gemmguard.operation.internal.Builtin;
import dev.gemmguard.operation.internal.ConvOptions;
import dev.gemmguard.suite.internal.files.FileLayer;
import dev.gemmguard.suite.internal.files.FileOperation;
import dev.gemmguard.suite.internal.files.FileScales;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say which operation some files belong to. */
final class LayerOptions {
    @Option(
            names = "--op",
            paramLabel = "OP",
            order = 10,
            completionCandidates = Operations.class,
            description =
                    "One of ${COMPLETION-CANDIDATES}. matmul, the default, broadcasts as NumPy does; linear takes B as n by k.")
    private String operation = FileLayer.Op.MATMUL.toString();

    static final class Operations implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return FileOperation.names().iterator();
        }
    }

    @Option(names = "--bias", paramLabel = "FILE", order = 11, description = "Added to the product.")
    private @Nullable String bias;

    @Option(
            names = "--activation",
            paramLabel = "F",
            order = 12,
            description = "After the bias: relu, gelu, gelu-tanh or silu.")
    private @Nullable String activation;

    @Option(names = "--stride", paramLabel = "N", order = 13, description = "For conv2d: one number, or two as in 2x1.")
    private @Nullable String stride;

    @Option(
            names = "--padding",
            paramLabel = "N",
            order = 14,
            description = "For conv2d: one number, or two as in 2x1.")
    private @Nullable String padding;

    @Option(
            names = "--dilation",
            paramLabel = "N",
            order = 15,
            description = "For conv2d: one number, or two as in 2x1.")
    private @Nullable String dilation;

    @Option(names = "--groups", paramLabel = "N", order = 16, description = "For conv2d.")
    private @Nullable String groups;

    @Option(names = "--nhwc", order = 17, description = "For conv2d: the tensors are NHWC and OHWI, not NCHW and OIHW.")
    private boolean nhwc;

    @Option(names = "--causal", order = 18, description = "For attention: query i sees keys 0 to i, as in PyTorch.")
    private boolean causal;

    @Option(
            names = "--causal-end",
            order = 19,
            description = "For attention: causal, with the last query at the last key, as in decoding from a cache.")
    private boolean causalEnd;

    @Option(
            names = "--scale",
            paramLabel = "S",
            order = 20,
            description = "For attention. Default: one over the root of the size.")
    private @Nullable Double scale;

    @Option(
            names = "--mask",
            paramLabel = "FILE",
            order = 21,
            description = "For attention: booleans that keep a key, or numbers that are added to the scores.")
    private @Nullable String mask;

    @Mixin
    private ScaleOptions scaleOptions = new ScaleOptions();

    @Mixin
    private FormulaOptions formulaOptions = new FormulaOptions();

    /** The names of the options of a product, a convolution or attention. */
    private static final List<String> OF_LAYERS = List.of(
            "--bias",
            "--activation",
            "--stride",
            "--padding",
            "--dilation",
            "--groups",
            "--nhwc",
            "--causal",
            "--causal-end",
            "--scale",
            "--mask",
            "--a-scale",
            "--b-scale");

    private Optional<Builtin> builtin() {
        return Builtin.named(Names.find("operation", operation, FileOperation.names(), name -> name));
    }

    /** The command's parse result says which options were given. */
    FileOperation operation(CommandLine.ParseResult parsed) {
        return builtin()
                .map(builtin -> {
                    OF_LAYERS.forEach(option -> require(
                            !parsed.hasMatchedOption(option), "--op " + builtin.name() + " takes no " + option));
                    return FileOperation.of(builtin, formulaOptions.given(builtin.name(), builtin.options()));
                })
                .orElseGet(this::layer);
    }

    static void requireNone(CommandLine.ParseResult parsed) {
        Stream.of(OF_LAYERS, FormulaOptions.NAMES, List.of("--op", "--explain"))
                .flatMap(List::stream)
                .forEach(option -> require(
                        !parsed.hasMatchedOption(option),
                        "a model states its own operation, so --model takes no " + option));
    }

    private FileLayer layer() {
        FileLayer.Op op = FileLayer.Op.parse(operation);
        Map<String, @Nullable String> given = new HashMap<>();
        given.put("stride", stride);
        given.put("padding", padding);
        given.put("dilation", dilation);
        given.put("groups", groups);
        given.put("nhwc", nhwc ? "" : null);
        // A pair may be typed as Python prints it.
        ConvOptions convolution = ConvOptions.of(name -> Optional.ofNullable(given.get(name))
                .map(value -> value.replaceAll("[()\\s]", "").replace(',', 'x')));
        require(
                convolution.equals(ConvOptions.NONE) || op == FileLayer.Op.CONV2D,
                "--stride, --padding, --dilation, --groups and --nhwc need --op conv2d");
        require(
                op == FileLayer.Op.ATTENTION || !(causal || causalEnd || scale != null || mask != null),
                "--causal, --scale and --mask need --op attention");
        require(
                op != FileLayer.Op.ATTENTION || (bias == null && activation == null),
                "attention takes no --bias or --activation; give an added bias as --mask");
        require(
                op != FileLayer.Op.ATTENTION || scaleOptions.scales().equals(FileScales.NONE),
                "attention takes no --a-scale or --b-scale");
        return new FileLayer(
                op,
                convolution,
                Activation.parse(Objects.requireNonNullElse(activation, "none")),
                causalEnd ? Attention.Causal.FROM_END : causal ? Attention.Causal.FROM_START : Attention.Causal.NO,
                scale == null ? OptionalDouble.empty() : OptionalDouble.of(scale),
                scaleOptions.scales(),
                formulaOptions.given(
                        op.toString(), op == FileLayer.Op.ATTENTION ? AttentionFormula.OPTIONS : List.of()));
    }

    /** The operands, any files that options name, and last the result. */
    List<String> files(List<String> named) {
        List<String> operands = builtin()
                .map(Builtin::operands)
                .orElseGet(() -> FileLayer.Op.parse(operation) == FileLayer.Op.ATTENTION
                        ? List.of("q", "k", "v")
                        : List.of("a", "b"));
        List<String> all = Stream.concat(
                        operands.stream(), builtin().map(Builtin::results).orElse(List.of("result")).stream())
                .toList();
        require(
                named.size() == all.size(),
                "--op " + operation + " takes the files "
                        + String.join(" ", all).toUpperCase(Locale.ROOT) + ", but got " + named.size()
                        + (named.size() == 4 && builtin().isEmpty() ? "; is it --op attention?" : ""));
        List<String> files = new ArrayList<>(named);
        files.addAll(
                operands.size(),
                Stream.of(Stream.ofNullable(bias), Stream.ofNullable(mask), formulaOptions.files())
                        .flatMap(each -> each)
                        .toList());
        return files;
    }

    private static void require(boolean holds, String rule) {
        if (!holds) {
            throw new GemmGuardException(rule);
        }
    }
}
