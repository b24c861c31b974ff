package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.complex.Complex;
import org.apache.commons.math3.transform.DctNormalization;
import org.apache.commons.math3.transform.DftNormalization;
import org.apache.commons.math3.transform.FastCosineTransformer;
import org.apache.commons.math3.transform.FastFourierTransformer;
import org.apache.commons.math3.transform.TransformType;
import org.hipparchus.util.MathArrays;
import org.jtransforms.dct.DoubleDCT_2D;
import org.jtransforms.dct.FloatDCT_1D;
import org.jtransforms.fft.DoubleFFT_1D;
import org.jtransforms.fft.FloatFFT_1D;

/** Held-out pairs in FFTs, DCTs and convolution. Spectra interleave their real and imaginary parts. */
final class TuningTransforms {
    private TuningTransforms() {}

    static List<Pair> pairs(Data data) {
        double[] tones = data.signal(256, 0);
        double[] sensor = data.signal(512, 20);
        double[] daily = data.signal(365, 0);
        float[] audio = Data.floats(data.signal(512, 0));
        float[] frame = Data.floats(data.signal(128, 0));
        double[] profile = data.signal(129, 0);
        double[][] pixels = data.matrix(16, 16, 128, 35);
        double[] trace = data.signal(400, 0);
        double[] taps = data.normal(63, 0, 0.1);
        return List.of(
                new Pair("transforms: Commons Math FFT", () -> commonsFft(tones), () -> dft(tones)),
                new Pair(
                        "transforms: JTransforms FFT with an offset against Commons Math",
                        () -> fft(sensor, sensor.length),
                        () -> commonsFft(sensor)),
                new Pair("transforms: JTransforms FFT of length 365", () -> fft(daily, daily.length), () -> dft(daily)),
                new Pair(
                        "transforms: JTransforms float FFT against Commons Math",
                        () -> floatFft(audio),
                        () -> Data.floats(commonsFft(doubles(audio)))),
                new Pair("transforms: JTransforms float DCT-II", () -> floatDct(frame), () -> plainFloatDct(frame)),
                new Pair(
                        "transforms: Commons Math DCT-I",
                        () -> new FastCosineTransformer(DctNormalization.STANDARD_DCT_I)
                                .transform(profile, TransformType.FORWARD),
                        () -> plainDctOne(profile)),
                new Pair("transforms: JTransforms 2-D DCT of pixels", () -> blockDct(pixels), () -> plainDct(pixels)),
                new Pair(
                        "transforms: JTransforms FFT convolution against Hipparchus",
                        () -> fftConvolution(trace, taps),
                        () -> MathArrays.convolve(trace, taps)));
    }

    private static double[] doubles(float[] values) {
        double[] doubles = new double[values.length];
        Arrays.setAll(doubles, i -> values[i]);
        return doubles;
    }

    private static double[] commonsFft(double[] signal) {
        Complex[] bins = new FastFourierTransformer(DftNormalization.STANDARD).transform(signal, TransformType.FORWARD);
        double[] spectrum = new double[2 * bins.length];
        for (int k = 0; k < bins.length; k++) {
            spectrum[2 * k] = bins[k].getReal();
            spectrum[2 * k + 1] = bins[k].getImaginary();
        }
        return spectrum;
    }

    private static double[] fft(double[] signal, int length) {
        double[] spectrum = Arrays.copyOf(signal, 2 * length);
        new DoubleFFT_1D(length).realForwardFull(spectrum);
        return spectrum;
    }

    private static float[] floatFft(float[] signal) {
        float[] spectrum = Arrays.copyOf(signal, 2 * signal.length);
        new FloatFFT_1D(signal.length).realForwardFull(spectrum);
        return spectrum;
    }

    private static double[] dft(double[] signal) {
        int n = signal.length;
        double[] spectrum = new double[2 * n];
        for (int k = 0; k < n; k++) {
            for (int t = 0; t < n; t++) {
                double angle = -2 * Math.PI * k * t / n;
                spectrum[2 * k] += signal[t] * Math.cos(angle);
                spectrum[2 * k + 1] += signal[t] * Math.sin(angle);
            }
        }
        return spectrum;
    }

    private static float[] floatDct(float[] signal) {
        float[] result = signal.clone();
        new FloatDCT_1D(signal.length).forward(result, true);
        return result;
    }

    private static double dctBasis(int frequency, int position, int n) {
        return Math.sqrt((frequency == 0 ? 1.0 : 2.0) / n) * Math.cos(Math.PI * (position + 0.5) * frequency / n);
    }

    private static float[] plainFloatDct(float[] signal) {
        float[] result = new float[signal.length];
        for (int k = 0; k < signal.length; k++) {
            for (int t = 0; t < signal.length; t++) {
                result[k] += signal[t] * (float) dctBasis(k, t, signal.length);
            }
        }
        return result;
    }

    private static double[] plainDctOne(double[] signal) {
        int last = signal.length - 1;
        double[] result = new double[signal.length];
        for (int k = 0; k <= last; k++) {
            result[k] = 0.5 * (signal[0] + (k % 2 == 0 ? signal[last] : -signal[last]));
            for (int t = 1; t < last; t++) {
                result[k] += signal[t] * Math.cos(Math.PI * k * t / last);
            }
        }
        return result;
    }

    private static double[][] blockDct(double[][] block) {
        double[][] result = Arrays.stream(block).map(double[]::clone).toArray(double[][]::new);
        new DoubleDCT_2D(block.length, block.length).forward(result, true);
        return result;
    }

    private static double[][] plainDct(double[][] block) {
        int n = block.length;
        double[][] result = new double[n][n];
        for (int u = 0; u < n; u++) {
            for (int v = 0; v < n; v++) {
                for (int i = 0; i < n; i++) {
                    for (int j = 0; j < n; j++) {
                        result[u][v] += block[i][j] * dctBasis(u, i, n) * dctBasis(v, j, n);
                    }
                }
            }
        }
        return result;
    }

    private static double[] fftConvolution(double[] signal, double[] taps) {
        double[] result = new double[signal.length + taps.length - 1];
        int padded = 2 * Integer.highestOneBit(result.length);
        double[] left = fft(signal, padded);
        double[] right = fft(taps, padded);
        double[] product = new double[2 * padded];
        for (int k = 0; k < product.length; k += 2) {
            product[k] = left[k] * right[k] - left[k + 1] * right[k + 1];
            product[k + 1] = left[k] * right[k + 1] + left[k + 1] * right[k];
        }
        new DoubleFFT_1D(padded).complexInverse(product, true);
        Arrays.setAll(result, i -> product[2 * i]);
        return result;
    }
}
