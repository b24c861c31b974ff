package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.operation.internal.Activation;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.ConvOptions;
import dev.gemmguard.suite.internal.files.FileLayer;
import dev.gemmguard.suite.internal.files.FileScales;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say which operation some files belong to. */
final class LayerOptions {
    @Option(
            names = "--op",
            paramLabel = "OP",
            order = 10,
            description =
                    "One of ${COMPLETION-CANDIDATES}. matmul, the default, broadcasts as NumPy does; linear takes B as n by k.")
    private FileLayer.Op op = FileLayer.Op.MATMUL;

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

    FileLayer layer() {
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
                scaleOptions.scales());
    }

    /** The operands, any bias or mask, and last the result. */
    List<String> files(List<String> named) {
        require(
                named.size() == op.operands() + 1,
                "--op " + op + " takes the files " + (op.operands() == 3 ? "Q K V" : "A B") + " RESULT, but got "
                        + named.size() + (named.size() == 4 ? "; is it --op attention?" : ""));
        List<String> files = new ArrayList<>(named);
        files.addAll(
                op.operands(),
                Stream.concat(Stream.ofNullable(bias), Stream.ofNullable(mask)).toList());
        return files;
    }

    private static void require(boolean holds, String rule) {
        if (!holds) {
            throw new GemmGuardException(rule);
        }
    }
}
