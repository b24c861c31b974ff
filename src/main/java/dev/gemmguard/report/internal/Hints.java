package dev.gemmguard.report.internal;

import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Kind;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Settings known to change precision. They are hints: only a measurement is a verdict. */
public final class Hints {
    /** The ways in which a setting loses precision. */
    private enum Loss {
        TF32,
        NARROW_INPUTS,
        PARTIAL_SUMS,
        ACCUMULATOR,
        PROMOTION
    }

    /** Where a setting has an effect. */
    private enum Device {
        GPU,
        ANY
    }

    /** The operations that a setting has an effect on. */
    private enum Affects {
        PRODUCTS,
        CONVOLUTIONS,
        ALL;

        /** The text forms of operations that are known to run as products. Stored runs have only this text. */
        private static final Pattern PRODUCT = Pattern.compile("(\\d+x|batch:|linear:|matmul:|attention:).*");

        boolean mayInclude(String operation) {
            return switch (this) {
                case PRODUCTS -> !operation.startsWith("conv:");
                case CONVOLUTIONS -> !PRODUCT.matcher(operation).matches();
                case ALL -> true;
            };
        }
    }

    /** What a setting has to do with a result that is known to come from PyTorch. */
    private enum InPyTorch {
        /** It belongs to another framework, or must be set by the caller of a C library. */
        OUT_OF_REACH,
        APPLIES,
        /** It turns autocast off, which is the only advice for a result that was computed under it. */
        ENDS_AUTOCAST
    }

    /** The stack and the setting are words for people. */
    private record Switch(
            Loss loss, Device device, Affects affects, InPyTorch inPyTorch, String stack, String setting) {
        /** What is not known of a failure rules nothing out. */
        boolean appliesTo(Entry failure) {
            boolean fitsDevice = device == Device.ANY || Gpus.mayHaveRun(failure, Gpus.mayBeHere());
            if (!fitsDevice || !affects.mayInclude(operationOf(failure))) {
                return false;
            }
            String library = failure.fact(Fact.LIBRARY);
            if (library.equals(Fact.AUTOCAST)) {
                return inPyTorch == InPyTorch.ENDS_AUTOCAST;
            }
            boolean fitsLibrary = library.isEmpty() || inPyTorch != InPyTorch.OUT_OF_REACH;
            return fitsLibrary && shows(failure, loss);
        }
    }

    private static final List<Switch> SWITCHES = List.of(
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "any NVIDIA library",
                    "NVIDIA_TF32_OVERRIDE=0"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.OUT_OF_REACH,
                    "cuBLAS",
                    "cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH), and CUBLAS_COMPUTE_32F in GemmEx"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.CONVOLUTIONS,
                    InPyTorch.OUT_OF_REACH,
                    "cuDNN (on by default)",
                    "cudnnSetConvolutionMathType(descriptor, CUDNN_FMA_MATH)"),
            new Switch(
                    Loss.TF32,
                    Device.ANY,
                    Affects.PRODUCTS,
                    InPyTorch.APPLIES,
                    "PyTorch matmul",
                    "torch.set_float32_matmul_precision(\"highest\")"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.CONVOLUTIONS,
                    InPyTorch.APPLIES,
                    "PyTorch conv (on by default)",
                    "torch.backends.cudnn.conv.fp32_precision = \"ieee\", or before 2.9 torch.backends.cudnn.allow_tf32 = False"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.OUT_OF_REACH,
                    "TensorFlow (on by default)",
                    "tf.config.experimental.enable_tensor_float_32_execution(False)"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.OUT_OF_REACH,
                    "JAX (on by default)",
                    "jax.config.update(\"jax_default_matmul_precision\", \"float32\")"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.APPLIES,
                    "Triton (on by default)",
                    "tl.dot(..., input_precision=\"ieee\"), or TRITON_F32_DEFAULT=ieee"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.OUT_OF_REACH,
                    "ONNX Runtime (on by default)",
                    "the CUDA provider's option use_tf32=0, from 1.18"),
            new Switch(
                    Loss.TF32,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.OUT_OF_REACH,
                    "TensorRT (on by default)",
                    "clear BuilderFlag::kTF32"),
            new Switch(
                    Loss.TF32,
                    Device.ANY,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "oneDNN, oneMKL",
                    "unset ONEDNN_DEFAULT_FPMATH_MODE and MKL_BLAS_COMPUTE_MODE"),
            new Switch(
                    Loss.NARROW_INPUTS,
                    Device.ANY,
                    Affects.PRODUCTS,
                    InPyTorch.APPLIES,
                    "PyTorch's medium",
                    "torch.set_float32_matmul_precision(\"highest\")"),
            new Switch(
                    Loss.NARROW_INPUTS,
                    Device.ANY,
                    Affects.ALL,
                    InPyTorch.ENDS_AUTOCAST,
                    "PyTorch autocast",
                    "torch.autocast(device, enabled=False), around the layer"),
            new Switch(
                    Loss.NARROW_INPUTS,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.OUT_OF_REACH,
                    "cuBLAS fast 16-bit math",
                    "CUBLAS_COMPUTE_32F, not CUBLAS_COMPUTE_32F_FAST_16F or _16BF"),
            new Switch(
                    Loss.NARROW_INPUTS,
                    Device.ANY,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "oneDNN and oneMKL math modes",
                    "unset ONEDNN_DEFAULT_FPMATH_MODE and MKL_BLAS_COMPUTE_MODE"),
            new Switch(
                    Loss.PARTIAL_SUMS,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "PyTorch FP16 reductions (on by default)",
                    "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False"),
            new Switch(
                    Loss.PARTIAL_SUMS,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "PyTorch BF16 reductions (on by default)",
                    "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False"),
            new Switch(
                    Loss.PARTIAL_SUMS,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.OUT_OF_REACH,
                    "cuBLAS reductions (on by default)",
                    "cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION)"),
            new Switch(
                    Loss.ACCUMULATOR,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "PyTorch FP16 accumulation",
                    "torch.backends.cuda.matmul.allow_fp16_accumulation = False"),
            new Switch(
                    Loss.ACCUMULATOR,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.OUT_OF_REACH,
                    "cuBLAS FP16 accumulation",
                    "CUBLAS_COMPUTE_32F in GemmEx, not CUBLAS_COMPUTE_16F or cublasHgemm"),
            new Switch(
                    Loss.PROMOTION,
                    Device.GPU,
                    Affects.ALL,
                    InPyTorch.APPLIES,
                    "PyTorch FP8 promotion",
                    "torch._scaled_mm(..., use_fast_accum=False)"),
            new Switch(
                    Loss.PROMOTION,
                    Device.GPU,
                    Affects.PRODUCTS,
                    InPyTorch.OUT_OF_REACH,
                    "cuBLASLt FP8 promotion",
                    "CUBLASLT_MATMUL_DESC_FAST_ACCUM = 0"));

    private static final Map<String, String> VARIABLES = new TreeMap<>(Map.ofEntries(
            Map.entry(
                    "NVIDIA_TF32_OVERRIDE",
                    "0 turns TF32 off whatever the code asks for; 1 is reported to force it on"),
            Map.entry("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", "1 starts PyTorch's matmul in TF32"),
            Map.entry("CUBLAS_EMULATE_SINGLE_PRECISION", "1 lets cuBLAS run float32 as bf16x9"),
            Map.entry("CUBLAS_EMULATE_DOUBLE_PRECISION", "1 lets cuBLAS run float64 in fixed point"),
            Map.entry("CUBLAS_EMULATION_STRATEGY", "eager makes cuBLAS emulate whenever it can"),
            Map.entry(
                    "CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT",
                    "fixes the width of emulated float64, whose accuracy is then not assured"),
            Map.entry("TRITON_F32_DEFAULT", "sets the precision of Triton's tl.dot"),
            Map.entry("JAX_DEFAULT_MATMUL_PRECISION", "sets the precision of JAX's products"),
            Map.entry("ONEDNN_DEFAULT_FPMATH_MODE", "anything but STRICT lets oneDNN narrow float32"),
            Map.entry("DNNL_DEFAULT_FPMATH_MODE", "anything but STRICT lets oneDNN narrow float32"),
            Map.entry("MKL_BLAS_COMPUTE_MODE", "lets oneMKL narrow float32"),
            Map.entry("HIPBLASLT_ALLOW_TF32", "1 allows TF32 in some ROCm builds of PyTorch")));

    private Hints() {}

    public static List<String> inForce(Map<String, String> environment) {
        return VARIABLES.entrySet().stream()
                .filter(variable -> environment.containsKey(variable.getKey()))
                .map(variable ->
                        variable.getKey() + "=" + environment.get(variable.getKey()) + " (" + variable.getValue() + ")")
                .toList();
    }

    /** The switches that fit what some failures found. */
    public static Table switchesFor(List<Entry> entries) {
        List<Entry> failures = entries.stream().filter(Entry::failed).toList();
        return table(each -> failures.stream().anyMatch(each::appliesTo));
    }

    public static Table allSwitches() {
        return table(each -> true);
    }

    private static Table table(Predicate<Switch> fits) {
        return new Table(
                "Switches that restore precision",
                List.of("stack", "switch"),
                SWITCHES.stream()
                        .filter(fits)
                        .map(each -> List.of(each.stack(), each.setting()))
                        .toList(),
                Set.of());
    }

    private static String operationOf(Entry failure) {
        return failure.kind() == Kind.PROBE ? failure.name().replaceFirst("^probe-", "") : failure.fact(Fact.SHAPE);
    }

    /** Whether the arithmetic that a failure names has that loss against the declared one. */
    private static boolean shows(Entry failure, Loss loss) {
        if (!failure.has(Fact.DECLARATION) || failure.mode().isEmpty()) {
            return false;
        }
        Recipe declared = Recipe.parse(failure.mode());
        Recipe ran = Recipe.parse(failure.fact(Fact.DECLARATION));
        boolean inputs = !ran.a().isAtLeast(declared.a()) && !ran.b().isAtLeast(declared.b());
        boolean narrowSums =
                ran.accumulator().format().width() == 16 && !ran.accumulator().isAtLeast(declared.accumulator());
        return switch (loss) {
            case TF32 -> inputs && ran.a().format() == FloatFormat.TF32;
            case NARROW_INPUTS -> inputs && ran.a().format().width() == 16;
            case PARTIAL_SUMS ->
                ran.partials().isPresent() && declared.partials().isEmpty();
            case PROMOTION -> declared.promote() > 0 && ran.promote() == 0;
            case ACCUMULATOR -> narrowSums && ran.accumulator().format() == FloatFormat.FP16;
        };
    }

    /** The lines that follow a run's failures; none if no switch fits them. */
    public static List<String> advice(List<Entry> entries) {
        return advice(switchesFor(entries));
    }

    public static List<String> advice(Table switches) {
        List<String> settings = inForce(System.getenv());
        return switches.rows().isEmpty()
                ? List.of()
                : Stream.concat(
                                Stream.of(
                                        "Settings in force here (hints only): "
                                                + (settings.isEmpty()
                                                        ? "none known to change precision"
                                                        : String.join("; ", settings)),
                                        switches.title() + ":"),
                                Text.table(switches.rows(), Set.of()).lines().map(line -> "  " + line))
                        .toList();
    }
}
