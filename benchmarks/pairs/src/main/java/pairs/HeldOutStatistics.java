package pairs;

import com.google.common.math.PairedStatsAccumulator;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.stat.StatUtils;
import org.apache.commons.math3.stat.correlation.SpearmansCorrelation;
import org.apache.commons.math3.stat.descriptive.moment.Variance;
import org.apache.commons.math3.stat.inference.OneWayAnova;
import org.apache.commons.math3.stat.regression.GLSMultipleLinearRegression;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_FDRM;
import org.hipparchus.stat.regression.MillerUpdatingRegression;
import org.hipparchus.stat.regression.SimpleRegression;

/** Held-out statistics and regressions. */
final class HeldOutStatistics {
    private HeldOutStatistics() {}

    static List<Pair> pairs(Data data) {
        double[] growth = data.uniform(500, 0.95, 1.08);
        double[] prices = data.normal(1200, 250, 4);
        double[] volumes = data.uniform(1200, 10, 900);
        double[] heights = data.normal(400, 172, 9);
        double[][] groups = {data.normal(150, 50, 5), data.normal(120, 52, 5), data.normal(180, 49, 5)};
        double[] kelvins = data.normal(600, 293, 3);
        double[] noise = data.normal(600, 0, 0.3);
        double[] readings = new double[600];
        Arrays.setAll(readings, i -> 12 + 0.4 * kelvins[i] + noise[i]);
        double[][] features = data.matrix(200, 6, 3, 1);
        double[] response = data.response(features, 0.5);
        double[][] design = data.matrix(40, 4, 0, 1);
        double[] observed = data.response(design, 0.5);
        double[][] errors = data.covariance(40, 120);
        float[][] samples = Data.floats(data.matrix(300, 12, 1, 2));
        return List.of(
                new Pair(
                        "statistics: Commons Math geometric mean",
                        () -> StatUtils.geometricMean(growth),
                        () -> Math.pow(Arrays.stream(growth).reduce(1, (a, b) -> a * b), 1.0 / growth.length)),
                new Pair(
                        "statistics: Commons Math weighted variance of prices",
                        () -> new Variance(false).evaluate(prices, volumes),
                        () -> weightedVariance(prices, volumes)),
                new Pair(
                        "statistics: Hipparchus z-scores",
                        () -> org.hipparchus.stat.StatUtils.normalize(heights),
                        () -> scores(heights)),
                new Pair(
                        "statistics: Commons Math one-way ANOVA F",
                        () -> new OneWayAnova().anovaFValue(Arrays.asList(groups)),
                        () -> varianceRatio(groups)),
                new Pair(
                        "statistics: Commons Math Spearman correlation",
                        () -> new SpearmansCorrelation().correlation(kelvins, readings),
                        () -> spearman(kelvins, readings)),
                new Pair(
                        "statistics: Guava calibration line against Hipparchus",
                        () -> guavaLine(kelvins, readings),
                        () -> hipparchusLine(kelvins, readings)),
                new Pair(
                        "statistics: Hipparchus Miller regression against JAMA",
                        () -> miller(features, response),
                        () -> new Jama.Matrix(features).solve(column(response)).getColumnPackedCopy()),
                new Pair(
                        "statistics: Commons Math generalized least squares against JAMA whitening",
                        () -> generalized(design, observed, errors),
                        () -> whitened(design, observed, errors)),
                new Pair("statistics: EJML float scatter matrix", () -> ejmlScatter(samples), () -> scatter(samples)));
    }

    private static double sum(double[] values) {
        double sum = 0;
        for (double value : values) {
            sum += value;
        }
        return sum;
    }

    private static double squaresAbout(double[] values, double centre) {
        return sum(Data.map(values, value -> (value - centre) * (value - centre)));
    }

    private static double weightedVariance(double[] values, double[] weights) {
        double mean = Data.dot(values, weights) / sum(weights);
        return Data.dot(Data.map(values, value -> (value - mean) * (value - mean)), weights) / sum(weights);
    }

    private static double[] scores(double[] values) {
        double mean = sum(values) / values.length;
        double deviation = Math.sqrt(squaresAbout(values, mean) / (values.length - 1));
        return Data.map(values, value -> (value - mean) / deviation);
    }

    private static double varianceRatio(double[][] groups) {
        double[] all = Arrays.stream(groups).flatMapToDouble(Arrays::stream).toArray();
        double grandMean = sum(all) / all.length;
        double between = 0;
        double within = 0;
        for (double[] group : groups) {
            double mean = sum(group) / group.length;
            between += group.length * (mean - grandMean) * (mean - grandMean);
            within += squaresAbout(group, mean);
        }
        return (between / (groups.length - 1)) / (within / (all.length - groups.length));
    }

    /** The textbook formula, for data without ties. */
    private static double spearman(double[] x, double[] y) {
        double[] sortedX = Arrays.stream(x).sorted().toArray();
        double[] sortedY = Arrays.stream(y).sorted().toArray();
        double squares = 0;
        for (int i = 0; i < x.length; i++) {
            double gap = Arrays.binarySearch(sortedX, x[i]) - Arrays.binarySearch(sortedY, y[i]);
            squares += gap * gap;
        }
        double count = x.length;
        return 1 - 6 * squares / (count * (count * count - 1));
    }

    private static double[] guavaLine(double[] x, double[] y) {
        PairedStatsAccumulator stats = new PairedStatsAccumulator();
        for (int i = 0; i < x.length; i++) {
            stats.add(x[i], y[i]);
        }
        return new double[] {
            stats.leastSquaresFit().transform(0), stats.leastSquaresFit().slope()
        };
    }

    private static double[] hipparchusLine(double[] x, double[] y) {
        SimpleRegression regression = new SimpleRegression();
        for (int i = 0; i < x.length; i++) {
            regression.addData(x[i], y[i]);
        }
        return new double[] {regression.getIntercept(), regression.getSlope()};
    }

    private static double[] miller(double[][] features, double[] response) {
        MillerUpdatingRegression regression = new MillerUpdatingRegression(features[0].length, false);
        regression.addObservations(features, response);
        return regression.regress().getParameterEstimates();
    }

    private static Jama.Matrix column(double[] values) {
        return new Jama.Matrix(values, values.length);
    }

    private static double[] generalized(double[][] design, double[] observed, double[][] errors) {
        GLSMultipleLinearRegression regression = new GLSMultipleLinearRegression();
        regression.setNoIntercept(true);
        regression.newSampleData(observed, design, errors);
        return regression.estimateRegressionParameters();
    }

    private static double[] whitened(double[][] design, double[] observed, double[][] errors) {
        Jama.Matrix root = new Jama.Matrix(errors).chol().getL();
        return root.solve(new Jama.Matrix(design))
                .solve(root.solve(column(observed)))
                .getColumnPackedCopy();
    }

    private static float[] ejmlScatter(float[][] samples) {
        FMatrixRMaj scatter = new FMatrixRMaj(samples[0].length, samples[0].length);
        CommonOps_FDRM.multInner(new FMatrixRMaj(samples), scatter);
        return scatter.getData();
    }

    private static float[] scatter(float[][] samples) {
        int size = samples[0].length;
        float[] scatter = new float[size * size];
        for (float[] sample : samples) {
            for (int i = 0; i < size; i++) {
                for (int j = 0; j < size; j++) {
                    scatter[i * size + j] += sample[i] * sample[j];
                }
            }
        }
        return scatter;
    }
}
