package pairs;

import Jama.Matrix;
import com.google.common.math.PairedStatsAccumulator;
import com.google.common.math.Stats;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.math3.analysis.interpolation.NevilleInterpolator;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.MatrixUtils;
import org.apache.commons.math3.special.Gamma;
import org.apache.commons.math3.stat.StatUtils;
import org.apache.commons.math3.transform.DftNormalization;
import org.apache.commons.math3.transform.FastFourierTransformer;
import org.apache.commons.math3.transform.TransformType;
import org.apache.commons.math3.transform.TransformUtils;
import org.apache.commons.math3.util.MathArrays;
import org.apache.commons.numbers.core.Norm;
import org.apache.commons.numbers.gamma.Erf;
import org.apache.commons.numbers.gamma.LogGamma;
import org.apache.lucene.util.VectorUtil;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.SingularOps_DDRM;
import org.hipparchus.analysis.interpolation.LinearInterpolator;
import org.hipparchus.linear.CholeskyDecomposition;
import org.hipparchus.stat.correlation.PearsonsCorrelation;
import org.jtransforms.fft.DoubleFFT_1D;
import org.jtransforms.fft.FloatFFT_1D;
import org.ojalgo.matrix.MatrixR064;
import org.ojalgo.matrix.store.RawStore;

/** Pairs with each library on the plain side. Each name gives the kernel first and the plain side second. */
final class TuningLibraries {
    private TuningLibraries() {}

    static List<Pair> pairs(long seed) {
        Random random = new Random(seed);
        return Stream.of(
                        statistics(random),
                        transforms(random),
                        matrices(random),
                        interpolations(random),
                        specialFunctions(random),
                        distances(random))
                .flatMap(List::stream)
                .toList();
    }

    private static List<Pair> statistics(Random random) {
        double[] x = gaussians(random, 500);
        double[] y = map(x, value -> 0.5 * value + random.nextGaussian());
        double[] shifted = map(x, value -> value + 1e6);
        return List.of(
                new Pair("variance, Commons Math, loop", () -> StatUtils.variance(x), () -> variance(x)),
                new Pair(
                        "variance near 1e6, Guava, loop",
                        () -> Stats.of(shifted).sampleVariance(),
                        () -> variance(shifted)),
                new Pair("mean, loop, Guava", () -> mean(x), () -> Stats.meanOf(x)),
                new Pair(
                        "correlation, Guava, Hipparchus",
                        () -> guavaCorrelation(x, y),
                        () -> new PearsonsCorrelation().correlation(x, y)));
    }

    private static List<Pair> transforms(Random random) {
        double[] x = gaussians(random, 128);
        double[] prime = gaussians(random, 97);
        float[] floats = floats(random, 64);
        return List.of(
                new Pair("FFT, JTransforms, Commons Math", () -> jtransformsFft(x), () -> commonsFft(x)),
                new Pair("FFT, Commons Math, JTransforms", () -> commonsFft(x), () -> jtransformsFft(x)),
                new Pair("FFT of a prime length, JTransforms, loop", () -> jtransformsFft(prime), () -> dft(prime)),
                new Pair("FFT of floats, JTransforms, loop", () -> jtransformsFft(floats), () -> dft(widen(floats))));
    }

    private static List<Pair> matrices(Random random) {
        double[][] a = Stream.generate(() -> gaussians(random, 12)).limit(12).toArray(double[][]::new);
        double[][] tall = Stream.generate(() -> gaussians(random, 6)).limit(12).toArray(double[][]::new);
        double[][] gram = new Matrix(tall).transpose().times(new Matrix(tall)).getArray();
        double[] b = gaussians(random, 12);
        float[] left = floats(random, 16 * 16);
        float[] right = floats(random, 16 * 16);
        return List.of(
                new Pair("solve, EJML, JAMA", () -> ejmlSolve(a, b), () -> jamaSolve(a, b)),
                new Pair("least squares, JAMA, EJML", () -> jamaSolve(tall, b), () -> ejmlSolve(tall, b)),
                new Pair(
                        "inverse, ojAlgo, JAMA",
                        () -> ojalgo(a).invert().toRawCopy2D(),
                        () -> new Matrix(a).inverse().getArray()),
                new Pair(
                        "determinant, EJML, ojAlgo",
                        () -> CommonOps_DDRM.det(new DMatrixRMaj(a)),
                        () -> ojalgo(a).getDeterminant()),
                new Pair("Cholesky, Hipparchus, loop", () -> hipparchusCholesky(gram), () -> cholesky(gram)),
                new Pair(
                        "singular values, EJML, JAMA",
                        () -> SingularOps_DDRM.singularValues(new DMatrixRMaj(tall)),
                        () -> new Matrix(tall).svd().getSingularValues()),
                new Pair(
                        "eigenvalues, JAMA, Commons Math",
                        () -> sorted(new Matrix(gram).eig().getRealEigenvalues()),
                        () -> sorted(new EigenDecomposition(MatrixUtils.createRealMatrix(gram)).getRealEigenvalues())),
                new Pair(
                        "product of floats, EJML, loop",
                        () -> ejmlProduct(16, left, right),
                        () -> product(16, left, right)));
    }

    private static List<Pair> interpolations(Random random) {
        double[] knots = IntStream.range(0, 8)
                .mapToDouble(at -> at + 0.5 * random.nextDouble())
                .toArray();
        double[] values = gaussians(random, 8);
        double[] points = random.doubles(20, 0.5, 7).toArray();
        return List.of(
                new Pair(
                        "polynomial interpolation, Commons Math, loop",
                        () -> map(points, new NevilleInterpolator().interpolate(knots, values)::value),
                        () -> map(points, point -> lagrange(knots, values, point))),
                new Pair(
                        "linear interpolation, Hipparchus, loop",
                        () -> map(points, new LinearInterpolator().interpolate(knots, values)::value),
                        () -> map(points, point -> linear(knots, values, point))));
    }

    private static List<Pair> specialFunctions(Random random) {
        double[] positive = random.doubles(40, 0.1, 30).toArray();
        double[] small = random.doubles(40, -2, 2).toArray();
        return List.of(
                new Pair(
                        "log gamma, Commons Math, Commons Numbers",
                        () -> map(positive, Gamma::logGamma),
                        () -> map(positive, LogGamma::value)),
                new Pair(
                        "erf, Commons Numbers, loop",
                        () -> map(small, Erf::value),
                        () -> map(small, TuningLibraries::erf)),
                new Pair(
                        "erf, Hipparchus, Commons Numbers",
                        () -> map(small, org.hipparchus.special.Erf::erf),
                        () -> map(small, Erf::value)));
    }

    private static List<Pair> distances(Random random) {
        float[] a = floats(random, 384);
        float[] b = floats(random, 384);
        double[] x = gaussians(random, 300);
        return List.of(
                new Pair("cosine, Lucene, loop", () -> VectorUtil.cosine(a, b), () -> cosine(a, b)),
                new Pair(
                        "square distance, loop, Lucene",
                        () -> squareDistance(a, b),
                        () -> VectorUtil.squareDistance(a, b)),
                new Pair("norm, Commons Math, Commons Numbers", () -> MathArrays.safeNorm(x), () -> Norm.L2.of(x)));
    }

    private static double mean(double[] x) {
        double sum = 0;
        for (double value : x) {
            sum += value;
        }
        return sum / x.length;
    }

    private static double variance(double[] x) {
        double mean = mean(x);
        double sum = 0;
        for (double value : x) {
            sum += (value - mean) * (value - mean);
        }
        return sum / (x.length - 1);
    }

    private static double guavaCorrelation(double[] x, double[] y) {
        PairedStatsAccumulator accumulator = new PairedStatsAccumulator();
        for (int i = 0; i < x.length; i++) {
            accumulator.add(x[i], y[i]);
        }
        return accumulator.pearsonsCorrelationCoefficient();
    }

    private static double[] jtransformsFft(double[] x) {
        double[] spectrum = Arrays.copyOf(x, 2 * x.length);
        new DoubleFFT_1D(x.length).realForwardFull(spectrum);
        return spectrum;
    }

    private static float[] jtransformsFft(float[] x) {
        float[] spectrum = Arrays.copyOf(x, 2 * x.length);
        new FloatFFT_1D(x.length).realForwardFull(spectrum);
        return spectrum;
    }

    private static double[] commonsFft(double[] x) {
        double[][] parts = TransformUtils.createRealImaginaryArray(
                new FastFourierTransformer(DftNormalization.STANDARD).transform(x, TransformType.FORWARD));
        return IntStream.range(0, 2 * x.length)
                .mapToDouble(at -> parts[at % 2][at / 2])
                .toArray();
    }

    private static double[] dft(double[] x) {
        int n = x.length;
        double[] spectrum = new double[2 * n];
        for (int k = 0; k < n; k++) {
            for (int j = 0; j < n; j++) {
                double angle = -2 * Math.PI * (j * k % n) / n;
                spectrum[2 * k] += x[j] * Math.cos(angle);
                spectrum[2 * k + 1] += x[j] * Math.sin(angle);
            }
        }
        return spectrum;
    }

    private static double[] ejmlSolve(double[][] a, double[] b) {
        DMatrixRMaj x = new DMatrixRMaj(a[0].length, 1);
        CommonOps_DDRM.solve(new DMatrixRMaj(a), new DMatrixRMaj(b), x);
        return x.data;
    }

    private static double[] jamaSolve(double[][] a, double[] b) {
        return new Matrix(a).solve(new Matrix(b, b.length)).getColumnPackedCopy();
    }

    private static MatrixR064 ojalgo(double[][] a) {
        return MatrixR064.FACTORY.copy(RawStore.wrap(a));
    }

    private static double[][] hipparchusCholesky(double[][] a) {
        return new CholeskyDecomposition(org.hipparchus.linear.MatrixUtils.createRealMatrix(a))
                .getL()
                .getData();
    }

    private static double[][] cholesky(double[][] a) {
        double[][] lower = new double[a.length][a.length];
        for (int i = 0; i < a.length; i++) {
            for (int j = 0; j <= i; j++) {
                double rest = a[i][j];
                for (int k = 0; k < j; k++) {
                    rest -= lower[i][k] * lower[j][k];
                }
                lower[i][j] = i == j ? Math.sqrt(rest) : rest / lower[j][j];
            }
        }
        return lower;
    }

    private static float[] ejmlProduct(int n, float[] a, float[] b) {
        return CommonOps_FDRM.mult(FMatrixRMaj.wrap(n, n, a), FMatrixRMaj.wrap(n, n, b), new FMatrixRMaj(n, n)).data;
    }

    private static float[] product(int n, float[] a, float[] b) {
        float[] c = new float[n * n];
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                for (int k = 0; k < n; k++) {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
        return c;
    }

    private static double lagrange(double[] knots, double[] values, double point) {
        double sum = 0;
        for (int i = 0; i < knots.length; i++) {
            double term = values[i];
            for (int j = 0; j < knots.length; j++) {
                if (j != i) {
                    term *= (point - knots[j]) / (knots[i] - knots[j]);
                }
            }
            sum += term;
        }
        return sum;
    }

    private static double linear(double[] knots, double[] values, double point) {
        int at = 0;
        while (knots[at + 1] < point) {
            at++;
        }
        double share = (point - knots[at]) / (knots[at + 1] - knots[at]);
        return (1 - share) * values[at] + share * values[at + 1];
    }

    /** By Maclaurin's series, which has converged after 40 terms for arguments up to 2. */
    private static double erf(double x) {
        double sum = 0;
        double term = x;
        for (int n = 0; n < 40; n++) {
            sum += term / (2 * n + 1);
            term *= -x * x / (n + 1);
        }
        return 2 / Math.sqrt(Math.PI) * sum;
    }

    private static float cosine(float[] a, float[] b) {
        float ab = 0;
        float aa = 0;
        float bb = 0;
        for (int i = 0; i < a.length; i++) {
            ab += a[i] * b[i];
            aa += a[i] * a[i];
            bb += b[i] * b[i];
        }
        return (float) (ab / Math.sqrt(aa * bb));
    }

    private static float squareDistance(float[] a, float[] b) {
        float sum = 0;
        for (int i = 0; i < a.length; i++) {
            sum += (a[i] - b[i]) * (a[i] - b[i]);
        }
        return sum;
    }

    private static double[] gaussians(Random random, int length) {
        return map(new double[length], zero -> random.nextGaussian());
    }

    private static float[] floats(Random random, int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = (float) random.nextGaussian();
        }
        return values;
    }

    private static double[] widen(float[] x) {
        return IntStream.range(0, x.length).mapToDouble(at -> x[at]).toArray();
    }

    private static double[] sorted(double[] x) {
        return Arrays.stream(x).sorted().toArray();
    }

    private static double[] map(double[] x, DoubleUnaryOperator function) {
        return Arrays.stream(x).map(function).toArray();
    }
}
