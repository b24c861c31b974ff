package dev.gemmguard.scoreboard;

import static dev.gemmguard.precision.PrecisionMode.BF16;
import static dev.gemmguard.precision.PrecisionMode.FP16;
import static dev.gemmguard.precision.PrecisionMode.FP64;

import dev.gemmguard.precision.internal.Recipe;
import java.util.Arrays;
import java.util.stream.IntStream;

/** Other projects' pass-or-fail rules, each applied against the same float64 reference. */
enum Peer {
    ASSERT_CLOSE("PyTorch `assert_close`"),
    GGML("ggml, NMSE 5e-4"),
    DEEP_GEMM("DeepGEMM"),
    FLASH_INFER("FlashInfer, cosine 0.99"),
    TRITON("Triton, 1%"),
    KERNEL_BENCH("KernelBench");

    final String label;

    Peer(String label) {
        this.label = label;
    }

    boolean passes(Recipe mode, double[] reference, double[] result) {
        double products = 0;
        double squares = 0;
        double ownSquares = 0;
        for (int index = 0; index < result.length; index++) {
            products += reference[index] * result[index];
            squares += reference[index] * reference[index];
            ownSquares += result[index] * result[index];
        }
        int inputs = Math.min(mode.a().bits(), mode.b().bits());
        return Arrays.equals(reference, result)
                || switch (this) {
                    case ASSERT_CLOSE ->
                        switch (mode.output()) {
                            case FP64 -> close(reference, result, 1e-7, 1e-7);
                            case FP16 -> close(reference, result, 1e-3, 1e-5);
                            case BF16 -> close(reference, result, 1.6e-2, 1e-5);
                            default -> close(reference, result, 1.3e-6, 1e-5);
                        };
                    case GGML -> squares + ownSquares - 2 * products <= 5e-4 * squares;
                    case DEEP_GEMM ->
                        1 - 2 * products / (squares + ownSquares) < (inputs <= 4 ? 1e-3 : 1e-5)
                                || squares + ownSquares == 0;
                    case FLASH_INFER ->
                        products >= 0.99 * Math.sqrt(squares) * Math.sqrt(ownSquares)
                                && (ownSquares > 0 || squares == 0);
                    case TRITON -> close(reference, result, 1e-2, mode.output().width() == 16 ? 1e-2 : 1e-3);
                    case KERNEL_BENCH ->
                        (inputs >= 24 && mode.output().bits() >= 24)
                                ? close(reference, result, 1e-4, 1e-4)
                                : close(reference, result, 1e-2, 1e-2);
                };
    }

    private static boolean close(double[] reference, double[] result, double rtol, double atol) {
        return IntStream.range(0, result.length)
                .allMatch(index ->
                        Math.abs(result[index] - reference[index]) <= atol + rtol * Math.abs(reference[index]));
    }
}
