package dev.gemmguard.operation.internal.table;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.Activation;
import dev.gemmguard.operation.internal.product.ComplexProduct;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Fused;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Matmul;
import dev.gemmguard.operation.internal.product.MatrixPair;
import dev.gemmguard.operation.internal.product.QuantisedLinear;
import dev.gemmguard.operation.internal.product.Stacked;
import dev.gemmguard.operation.internal.table.OperationRow.StandardCase;
import dev.gemmguard.operation.internal.table.OperationRow.TensorForm;
import dev.gemmguard.operation.internal.table.OperationRow.TextForm;
import dev.gemmguard.operation.internal.table.Option.Front;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** The rows of products and convolutions. */
public final class ProductRows {
    private static final Option<List<Integer>> BIAS = Option.sizedInput("bias", "added to the product.");
    public static final Option<Activation> ACTIVATION = Option.of(
                    "activation", "F", "relu, gelu, gelu-tanh or silu, after the bias.", Activation::parse)
            .onlyIn(Front.TENSORS);

    /** A layer's text names its activation as a flag. */
    private static final List<Option<Boolean>> ACTIVATIONS = Stream.of(Activation.values())
            .filter(activation -> activation != Activation.NONE)
            .map(activation -> Option.flag(activation.toString(), "").onlyIn(Front.TEXT))
            .toList();

    private static final Option<String> STORED_A = storage("a");
    private static final Option<String> STORED_B = storage("b");
    private static final Option<String> FORMAT_OF_X = format("x");
    private static final Option<String> FORMAT_OF_WEIGHT = format("weight");

    private static final Option<List<Integer>> STRIDE = Option.pair("stride");
    private static final Option<List<Integer>> PADDING = Option.pair("padding");
    private static final Option<List<Integer>> DILATION = Option.pair("dilation");
    private static final Option<Integer> GROUPS = Option.count("groups", "the groups of channels.");
    private static final Option<Boolean> NHWC =
            Option.flag("nhwc", "the tensors are NHWC and OHWI, not NCHW and OIHW.");

    static final OperationRow PRODUCT = new OperationRow(
            List.of(),
            new TextForm("product", "MxNxK, such as 64x512x4096", 1, (sizes, options) -> product(sizes.get(0, 3))),
            Optional.empty());

    private static final OperationRow BATCH = new OperationRow(
            List.of(),
            new TextForm(
                    "batch",
                    "batch:COUNTxMxNxK, such as batch:8x64x64x32",
                    1,
                    (sizes, options) -> batch(sizes.get(0, 4))),
            Optional.empty());

    public static final OperationRow MATMUL = new OperationRow(
            fusedOptions(STORED_A, STORED_B),
            new TextForm(
                    "matmul",
                    "matmul:A:B, such as matmul:8x16x64:64x32",
                    2,
                    (sizes, options) -> fused(matmul(sizes, options), options)),
            ofTensors("matmul", ProductRows::matmul));

    public static final OperationRow LINEAR = new OperationRow(
            fusedOptions(FORMAT_OF_X, FORMAT_OF_WEIGHT),
            new TextForm(
                    "linear",
                    "linear:X:N, such as linear:4x16x256:128",
                    2,
                    (sizes, options) -> fused(linear(sizes, options), options),
                    ProductRows::standardLinear),
            ofTensors(
                    "linear",
                    inputs -> realOrComplex(
                            Matmul.linear(inputs.get(0).sizes(), inputs.get(1).sizes()), inputs)));

    public static final OperationRow CONVOLUTION = new OperationRow(
            fusedOptions(STRIDE, PADDING, DILATION, GROUPS, NHWC),
            new TextForm(
                    "conv",
                    "conv:NxCxHxW:FILTERSxHxW[,stride=S][,padding=P][,dilation=D][,groups=G][,nhwc]",
                    2,
                    (sizes, options) -> fused(convolution(sizes.get(0, 4), sizes.get(1, 3), options), options)),
            ofTensors("conv2d", ProductRows::convolution));

    private static final OperationRow COMPLEX = new OperationRow(
            List.of(STORED_A, STORED_B),
            new TextForm("complex", "complex:A:B, such as complex:64x128:128x32", 2, ProductRows::complex),
            Optional.empty());

    static final List<OperationRow> ALL = List.of(PRODUCT, BATCH, MATMUL, LINEAR, CONVOLUTION, COMPLEX);

    private ProductRows() {}

    /** As in BLAS: as it is, transposed, or conjugated and transposed. */
    private static Option<String> storage(String operand) {
        return Option.of(
                        operand,
                        "",
                        "",
                        text -> Names.find("form of " + operand, text, List.of("n", "t", "h"), form -> form))
                .onlyIn(Front.TEXT);
    }

    private static Option<String> format(String operand) {
        return Option.of(operand, "", "", QuantisedLinear::format).onlyIn(Front.TEXT);
    }

    private static List<Option<?>> fusedOptions(Option<?>... own) {
        List<Option<?>> options = new ArrayList<>(List.of(BIAS, ACTIVATION));
        options.addAll(ACTIVATIONS);
        options.addAll(List.of(own));
        return options;
    }

    private static Optional<TensorForm> ofTensors(String name, Function<InputTensors, Lowering> product) {
        Function<InputTensors, Computation> build = inputs -> Fused.of(
                product.apply(inputs),
                inputs.of(BIAS).map(Stored::sizes),
                inputs.options().get(ACTIVATION).orElse(Activation.NONE));
        return Optional.of(new TensorForm(name, List.of("a", "b"), List.of("result"), build, true, ""));
    }

    private static Computation fused(Lowering product, Options options) {
        List<Activation> activations = ACTIVATIONS.stream()
                .filter(options::has)
                .map(option -> Activation.parse(option.name()))
                .toList();
        if (activations.size() > 1) {
            throw new GemmGuardException("it has more than one activation");
        }
        return Fused.of(
                product,
                options.get(BIAS).map(sizes -> sizes.isEmpty() ? Fused.usualBias(product) : sizes),
                activations.isEmpty() ? Activation.NONE : activations.get(0));
    }

    private static Lowering product(List<Integer> sizes) {
        return Lowering.plain(sizes.get(0), sizes.get(1), sizes.get(2));
    }

    private static Lowering batch(List<Integer> sizes) {
        return Stacked.batch(sizes.get(0), new Dims(sizes.get(1), sizes.get(2), sizes.get(3)));
    }

    private static Matmul matmul(SizeFields sizes, Options options) {
        return new Matmul(
                sizes.get(0), sizes.get(1), !isStored(options, STORED_A, "n"), !isStored(options, STORED_B, "n"));
    }

    private static Computation complex(SizeFields sizes, Options options) {
        return new ComplexProduct(
                matmul(sizes, options), isStored(options, STORED_A, "h"), isStored(options, STORED_B, "h"));
    }

    private static boolean isStored(Options options, Option<String> operand, String form) {
        return options.get(operand).orElse("n").equals(form);
    }

    private static Lowering matmul(InputTensors inputs) {
        Stored a = inputs.get(0);
        Stored b = inputs.get(1);
        if (a.kind() != Stored.Kind.COMPLEX
                && a.sizes().size() <= 2
                && b.sizes().size() <= 2) {
            return MatrixPair.of(a, b).shape();
        }
        return realOrComplex(new Matmul(a.sizes(), b.sizes(), false, false), inputs);
    }

    private static Lowering realOrComplex(Matmul matmul, InputTensors inputs) {
        return inputs.get(0).kind() == Stored.Kind.COMPLEX ? new ComplexProduct(matmul, false, false) : matmul;
    }

    private static Lowering linear(SizeFields sizes, Options options) {
        Matmul plain = Matmul.linear(sizes.get(0), Sizes.followedBy(sizes.get(1), Sizes.fromEnd(sizes.get(0), 1)));
        return options.has(FORMAT_OF_X) || options.has(FORMAT_OF_WEIGHT)
                ? new QuantisedLinear(plain, options.get(FORMAT_OF_X), options.get(FORMAT_OF_WEIGHT))
                : plain;
    }

    /**
     * One token, a few, and a long sum. The last block is partial, except in llama.cpp's formats, which have none: there the
     * count of blocks is odd.
     */
    private static List<StandardCase> standardLinear(Options options) {
        String formats = options.get(FORMAT_OF_X).orElse("") + " "
                + options.get(FORMAT_OF_WEIGHT).orElse("");
        if (formats.matches(".*q\\d_k.*")) {
            return StandardCase.ofEveryKind("1x768:136", "5x256:260", "8x4352:16");
        }
        if (formats.matches(".*q\\d_0.*")) {
            return StandardCase.ofEveryKind("1x1056:136", "5x288:260", "8x4128:16");
        }
        return StandardCase.ofEveryKind("1x1064:136", "5x328:260", "8x4136:16");
    }

    /** The input is images, channels, height and width, in any layout; the filters are their count, height and width. */
    private static ConvGeometry convolution(List<Integer> input, List<Integer> filters, Options options) {
        List<Integer> padding = options.get(PADDING).orElse(List.of(0, 0));
        List<Integer> stride = options.get(STRIDE).orElse(List.of(1, 1));
        List<Integer> dilation = options.get(DILATION).orElse(List.of(1, 1));
        return ConvGeometry.of(
                        input.get(0),
                        input.get(1),
                        input.get(2),
                        input.get(3),
                        filters.get(0),
                        filters.get(1),
                        filters.get(2))
                .withLayout(options.get(GROUPS).orElse(1), options.has(NHWC))
                .withPadding(padding.get(0), padding.get(1))
                .withStride(stride.get(0), stride.get(1))
                .withDilation(dilation.get(0), dilation.get(1))
                .checked();
    }

    private static Lowering convolution(InputTensors inputs) {
        List<Integer> given = inputs.get(0).sizes();
        List<Integer> weights = inputs.get(1).sizes();
        if (given.size() < 3 || given.size() > 4 || weights.size() != 4) {
            throw new GemmGuardException("conv2d takes an input of three or four dimensions, and weights of four");
        }
        List<Integer> input = List.of(
                Sizes.fromEnd(given, 4), Sizes.fromEnd(given, 3), Sizes.fromEnd(given, 2), Sizes.fromEnd(given, 1));
        Lowering conv = inputs.options().has(NHWC)
                ? convolution(
                        List.of(input.get(0), input.get(3), input.get(1), input.get(2)),
                        weights.subList(0, 3),
                        inputs.options())
                : convolution(input, List.of(weights.get(0), weights.get(2), weights.get(3)), inputs.options());
        if (!conv.sizesOfB().equals(weights)) {
            throw new GemmGuardException("the weights of " + conv + " are " + Sizes.spell(conv.sizesOfB())
                    + ", and not " + Sizes.spell(weights));
        }
        return conv;
    }
}
