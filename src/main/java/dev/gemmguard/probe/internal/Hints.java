package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Settings known to change precision. They are hints: only a measurement is a verdict. */
public final class Hints {
    /** The switch that turns TF32 off, by stack. */
    public static final List<List<String>> SWITCHES = List.of(
            List.of("any NVIDIA library", "NVIDIA_TF32_OVERRIDE=0"),
            List.of("cuBLAS", "cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH), and CUBLAS_COMPUTE_32F in GemmEx"),
            List.of("cuDNN (on by default)", "cudnnSetConvolutionMathType(descriptor, CUDNN_FMA_MATH)"),
            List.of(
                    "PyTorch matmul",
                    "torch.backends.cuda.matmul.allow_tf32 = False; from 2.9, .fp32_precision = \"ieee\""),
            List.of(
                    "PyTorch conv (on by default)",
                    "torch.backends.cudnn.allow_tf32 = False; from 2.9, .conv.fp32_precision = \"ieee\""),
            List.of("TensorFlow (on by default)", "tf.config.experimental.enable_tensor_float_32_execution(False)"),
            List.of("JAX (on by default)", "jax.config.update(\"jax_default_matmul_precision\", \"float32\")"),
            List.of("Triton (on by default)", "tl.dot(..., input_precision=\"ieee\"), or TRITON_F32_DEFAULT=ieee"),
            List.of("ONNX Runtime (on by default)", "the CUDA provider's option use_tf32=0, from 1.18"),
            List.of("TensorRT (on by default)", "clear BuilderFlag::kTF32"),
            List.of("oneDNN, oneMKL", "unset ONEDNN_DEFAULT_FPMATH_MODE and MKL_BLAS_COMPUTE_MODE"));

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

    /** The lines that follow a failure which lost precision. */
    public static List<String> advice() {
        List<String> settings = inForce(System.getenv());
        List<String> lines = new ArrayList<>(List.of(
                "Settings in force here (hints only): "
                        + (settings.isEmpty() ? "none known to change precision" : String.join("; ", settings)),
                "To turn TF32 off:"));
        Text.table(SWITCHES, Set.of()).lines().forEach(line -> lines.add("  " + line));
        return lines;
    }
}
