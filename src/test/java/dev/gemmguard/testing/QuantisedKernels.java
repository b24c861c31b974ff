package dev.gemmguard.testing;

import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** Linear kernels over codes and scales, written from the formats' descriptions, with the faults that such kernels have shipped with. */
public final class QuantisedKernels {
    private QuantisedKernels() {}

    /** An operand as a kernel reads it from its bytes: codes less their zero point, and a scale for each. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Read(float[][] codes, float[][] scales, int block) {}

    public static final List<String> FAULTS = List.of(
            "partial block left unscaled",
            "transposed scales",
            "scales shifted by one",
            "read as swizzled",
            "global scale",
            "swapped nibbles",
            "zero point that is off by one",
            "multiplied in float16",
            "saturate at int16",
            "saturates early",
            "wrong overall scale");

    /** The format is empty for plain floats. */
    public static Read read(Tensor tensor, String format, String fault) {
        int k = tensor.sizes()[tensor.sizes().length - 1];
        float[] values = tensor.toFloats();
        int rows = values.length / k;
        Read read = new Read(
                new float[rows][k],
                new float[rows][k],
                format.isEmpty() ? k : Math.min(k, Scheme.parse(format).length()));
        if (format.isEmpty()) {
            for (int index = 0; index < values.length; index++) {
                read.codes[index / k][index % k] = values[index];
                read.scales[index / k][index % k] = 1;
            }
            return read;
        }
        Scheme scheme = Scheme.parse(format);
        byte[] bytes = tensor.packed();
        float[] scales = tensor.scales().toFloats();
        float[] zeros = tensor.zeroPoints().toFloats();
        int across = tensor.scales().sizes()[1];
        int down = scales.length / across;
        float global = fault.equals("global scale") ? 1 / tensor.tensorScale() : tensor.tensorScale();
        for (int row = 0; row < rows; row++) {
            for (int p = 0; p < k; p++) {
                int blockRow = row / scheme.lines();
                int blockColumn = p / scheme.length();
                int block = blockRow * across + blockColumn;
                int used = switch (fault) {
                    case "transposed scales" -> blockColumn * down + blockRow;
                    case "scales shifted by one" -> (block + 1) % scales.length;
                    case "read as swizzled" ->
                        (blockRow / 128 * ((across + 3) / 4) + blockColumn / 4) * 512
                                + blockRow % 32 * 16
                                + blockRow % 128 / 32 * 4
                                + blockColumn % 4;
                    case "first scale used for all its blocks" -> blockRow * across;
                    default -> block;
                };
                float code = code(bytes, scheme, row, p, k, fault.equals("swapped nibbles") ? 1 : 0) - zeros[block];
                if (fault.equals("signed codes read as unsigned") && code < 0) {
                    code += 256;
                }
                if (fault.equals("unsigned codes read as signed") && code + zeros[block] > 127) {
                    code -= 256;
                }
                read.codes[row][p] = fault.equals("zero point that is off by one")
                                && scheme.code().isInteger()
                        ? code + 1
                        : fault.equals("saturates early") ? Math.max(-240, Math.min(240, code)) : code;
                boolean unscaled =
                        fault.equals("partial block left unscaled") && read.block < k && p >= k - k % read.block;
                read.scales[row][p] = unscaled ? 1 : used < scales.length ? scales[used] * global : 0;
                if (fault.equals("scales rounded to bfloat16")) {
                    read.scales[row][p] = (float) FloatFormat.BF16.round(read.scales[row][p]);
                }
                if (fault.equals("flushed to zero where subnormal")
                        && Math.abs(read.scales[row][p]) < FloatFormat.FP16.minNormal()) {
                    read.scales[row][p] = 0;
                }
            }
        }
        return read;
    }

    private static float code(byte[] bytes, Scheme scheme, int row, int p, int k, int swap) {
        int block = row * ((k + 31) / 32) + p / 32;
        Code code = scheme.rule().equals(Optional.of(ScaleRule.MINMAX))
                ? scheme.code().unsigned()
                : scheme.code();
        return switch (scheme.name()) {
            case "q8_0" -> bytes[34 * block + 2 + p % 32];
            case "q4_0" -> (bytes[18 * block + 2 + p % 16] >> (4 * (p / 16 % 2 ^ swap))) & 15;
            default ->
                (float) code.decode(
                        code.width() == 4
                                ? (bytes[row * ((k + 1) / 2) + p / 2] >> (4 * (p % 2 ^ swap))) & 15
                                : bytes[row * k + p] & 255);
        };
    }

    /** Style 0 dequantises first, 1 scales each block's sum, and 2 also runs over k backwards. */
    public static void multiply(Read x, Read weight, float[] y, int style, String fault) {
        int k = x.codes[0].length;
        int block = style == 0 && fault.isEmpty() ? 1 : Math.min(x.block, weight.block);
        int blocks = (k + block - 1) / block;
        for (int index = 0; index < y.length; index++) {
            int row = index / weight.codes.length;
            int column = index % weight.codes.length;
            float sum = 0;
            for (int done = 0; done < blocks; done++) {
                int from = (style == 2 ? blocks - 1 - done : done) * block;
                float part = 0;
                for (int p = from; p < Math.min(k, from + block); p += 2) {
                    float pair = x.codes[row][p] * weight.codes[column][p];
                    float plain =
                            p + 1 < Math.min(k, from + block) ? x.codes[row][p + 1] * weight.codes[column][p + 1] : 0;
                    float raised = pair
                            + plain
                            + 128 * (weight.codes[column][p] + (p + 1 < k ? weight.codes[column][p + 1] : 0));
                    part += pair
                            + plain
                            + (fault.equals("saturate at int16")
                                    ? Math.max(-32768, Math.min(32767, raised)) - raised
                                    : 0);
                }
                float scale = x.scales[row][from] * weight.scales[column][from];
                sum += part * (fault.equals("multiplied in float16") ? (float) FloatFormat.FP16.round(scale) : scale);
            }
            y[index] = fault.equals("wrong overall scale") ? sum * 1.02f : sum;
        }
    }

    /** Activations that the layer leaves unquantised are quantised here, if {@code inside} names a format. The fault lies in the weight. */
    public static LayerKernel linear(
            String x, String inside, String weight, int style, String fault, FloatFormat output) {
        return LayerKernel.ofTensors((inputs, y) -> {
            multiply(
                    read(inside.isEmpty() ? inputs.get(0) : inputs.get(0).quantise(inside), x + inside, ""),
                    read(inputs.get(1), weight, fault),
                    y,
                    style,
                    fault);
            for (int index = 0; index < y.length; index++) {
                y[index] = (float) output.round(y[index]);
            }
        });
    }
}
