package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.complex.Complex;
import org.apache.commons.math3.transform.DftNormalization;
import org.apache.commons.math3.transform.DstNormalization;
import org.apache.commons.math3.transform.FastFourierTransformer;
import org.apache.commons.math3.transform.FastHadamardTransformer;
import org.apache.commons.math3.transform.FastSineTransformer;
import org.apache.commons.math3.transform.TransformType;
import org.jtransforms.dct.DoubleDCT_1D;
import org.jtransforms.dht.DoubleDHT_1D;
import org.jtransforms.dht.FloatDHT_1D;
import org.jtransforms.fft.DoubleFFT_1D;
import org.jtransforms.fft.FloatFFT_2D;

/** Held-out FFTs and their relatives. */
final class HeldOutTransforms {
    private HeldOutTransforms() {}

    static List<Pair> pairs(Data data) {
        double[] string = data.signal(128, 0);
        string[0] = 0;
        double[] levels = data.signal(256, 2);
        double[] voltages = data.signal(512, 12);
        double[] spectrum = data.normal(512, 0, 3);
        double[] coefficients = data.normal(120, 0, 1);
        float[] audio = Data.floats(data.signal(200, 0));
        float[][] image = Data.floats(data.matrix(16, 32, 0.5, 0.15));
        return List.of(
                new Pair(
                        "transforms: Commons Math DST-I",
                        () -> new FastSineTransformer(DstNormalization.STANDARD_DST_I)
                                .transform(string, TransformType.FORWARD),
                        () -> sineSums(string)),
                new Pair(
                        "transforms: Commons Math Hadamard",
                        () -> new FastHadamardTransformer().transform(levels, TransformType.FORWARD),
                        () -> hadamardSums(levels)),
                new Pair(
                        "transforms: JTransforms Hartley with an offset against Commons Math",
                        () -> hartley(voltages),
                        () -> Arrays.stream(fourier(voltages))
                                .mapToDouble(bin -> bin.getReal() - bin.getImaginary())
                                .toArray()),
                new Pair(
                        "transforms: JTransforms complex inverse FFT against Commons Math",
                        () -> jtransformsInverse(spectrum),
                        () -> commonsInverse(spectrum)),
                new Pair(
                        "transforms: JTransforms inverse DCT of length 120",
                        () -> inverseCosine(coefficients),
                        () -> cosineSums(coefficients)),
                new Pair(
                        "transforms: JTransforms float Hartley of length 200",
                        () -> hartley(audio),
                        () -> hartleySums(audio)),
                new Pair(
                        "transforms: JTransforms float 2-D FFT against Commons Math",
                        () -> jtransformsPlane(image),
                        () -> commonsPlane(image)));
    }

    private static FastFourierTransformer transformer() {
        return new FastFourierTransformer(DftNormalization.STANDARD);
    }

    private static Complex[] fourier(double[] signal) {
        return transformer().transform(signal, TransformType.FORWARD);
    }

    private static double[] sineSums(double[] signal) {
        double[] sums = new double[signal.length];
        for (int k = 0; k < sums.length; k++) {
            for (int i = 0; i < sums.length; i++) {
                sums[k] += signal[i] * Math.sin(Math.PI * i * k / sums.length);
            }
        }
        return sums;
    }

    private static double[] hadamardSums(double[] signal) {
        double[] sums = new double[signal.length];
        for (int k = 0; k < sums.length; k++) {
            for (int i = 0; i < sums.length; i++) {
                sums[k] += Integer.bitCount(i & k) % 2 == 0 ? signal[i] : -signal[i];
            }
        }
        return sums;
    }

    private static double[] hartley(double[] signal) {
        double[] result = signal.clone();
        new DoubleDHT_1D(result.length).forward(result);
        return result;
    }

    private static float[] hartley(float[] signal) {
        float[] result = signal.clone();
        new FloatDHT_1D(result.length).forward(result);
        return result;
    }

    private static float[] hartleySums(float[] signal) {
        float[] sums = new float[signal.length];
        for (int k = 0; k < sums.length; k++) {
            for (int i = 0; i < sums.length; i++) {
                double angle = 2 * Math.PI * i * k / sums.length;
                sums[k] += signal[i] * (float) (Math.cos(angle) + Math.sin(angle));
            }
        }
        return sums;
    }

    private static double[] jtransformsInverse(double[] interleaved) {
        double[] result = interleaved.clone();
        new DoubleFFT_1D(result.length / 2).complexInverse(result, true);
        return result;
    }

    private static double[] commonsInverse(double[] interleaved) {
        Complex[] bins = new Complex[interleaved.length / 2];
        Arrays.setAll(bins, i -> new Complex(interleaved[2 * i], interleaved[2 * i + 1]));
        Complex[] signal = transformer().transform(bins, TransformType.INVERSE);
        double[] result = new double[interleaved.length];
        Arrays.setAll(result, i -> i % 2 == 0 ? signal[i / 2].getReal() : signal[i / 2].getImaginary());
        return result;
    }

    private static double[] inverseCosine(double[] coefficients) {
        double[] result = coefficients.clone();
        new DoubleDCT_1D(result.length).inverse(result, true);
        return result;
    }

    private static double[] cosineSums(double[] coefficients) {
        int length = coefficients.length;
        double[] sums = new double[length];
        for (int i = 0; i < length; i++) {
            for (int k = 0; k < length; k++) {
                double scale = Math.sqrt((k == 0 ? 1.0 : 2.0) / length);
                sums[i] += scale * coefficients[k] * Math.cos(Math.PI * (i + 0.5) * k / length);
            }
        }
        return sums;
    }

    private static float[][] jtransformsPlane(float[][] image) {
        float[][] result = new float[image.length][];
        Arrays.setAll(result, i -> Arrays.copyOf(image[i], 2 * image[i].length));
        new FloatFFT_2D(image.length, image[0].length).realForwardFull(result);
        return result;
    }

    private static float[][] commonsPlane(float[][] image) {
        int width = image[0].length;
        Complex[][] rows = new Complex[image.length][];
        for (int i = 0; i < image.length; i++) {
            double[] row = new double[width];
            for (int j = 0; j < width; j++) {
                row[j] = image[i][j];
            }
            rows[i] = fourier(row);
        }
        float[][] result = new float[image.length][2 * width];
        for (int j = 0; j < width; j++) {
            Complex[] column = new Complex[image.length];
            for (int i = 0; i < image.length; i++) {
                column[i] = rows[i][j];
            }
            Complex[] bins = transformer().transform(column, TransformType.FORWARD);
            for (int i = 0; i < image.length; i++) {
                result[i][2 * j] = (float) bins[i].getReal();
                result[i][2 * j + 1] = (float) bins[i].getImaginary();
            }
        }
        return result;
    }
}
