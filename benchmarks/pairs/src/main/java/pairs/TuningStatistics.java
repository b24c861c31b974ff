package pairs;

import com.google.common.math.PairedStatsAccumulator;
import com.google.common.math.Quantiles;
import com.google.common.math.Stats;
import java.util.List;
import org.apache.commons.math3.stat.StatUtils;
import org.apache.commons.math3.stat.correlation.PearsonsCorrelation;
import org.apache.commons.math3.stat.descriptive.moment.Skewness;
import org.apache.commons.math3.stat.regression.OLSMultipleLinearRegression;
import org.apache.commons.math3.stat.regression.SimpleRegression;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.hipparchus.stat.correlation.Covariance;
import org.hipparchus.stat.descriptive.moment.Kurtosis;
import org.hipparchus.stat.descriptive.rank.Percentile;
import org.hipparchus.stat.inference.TTest;

/** Held-out pairs in statistics and regression. */
final class TuningStatistics {
    private TuningStatistics() {}

    static List<Pair> pairs(Data data) {
        double[] incomes = Data.map(data.normal(1000, 10.5, 0.6), Math::exp);
        double[] returns = data.normal(750, 0.0004, 0.012);
        double[] pressures = data.normal(2000, 101_325, 400);
        double[][] measurements = data.matrix(120, 8, 20, 4);
        double[][] features = data.matrix(150, 6, 5, 2);
        double[] response = data.response(features, 1);
        double[] years = data.uniform(200, 1990, 2025);
        double[] noise = data.normal(200, 0, 3);
        double[] levels = new double[years.length];
        for (int i = 0; i < levels.length; i++) {
            levels[i] = 354 + 2 * (years[i] - 1990) + noise[i];
        }
        double[] control = data.normal(180, 120, 15);
        double[] treated = data.normal(140, 115, 18);
        double[] latencies = Data.map(data.normal(1500, 3, 0.8), Math::exp);
        return List.of(
                new Pair(
                        "statistics: Commons Math skewness",
                        () -> new Skewness().evaluate(incomes),
                        () -> skewness(incomes)),
                new Pair(
                        "statistics: Hipparchus kurtosis",
                        () -> new Kurtosis().evaluate(returns),
                        () -> kurtosis(returns)),
                new Pair(
                        "statistics: Guava variance of pressures against Commons Math",
                        () -> Stats.of(pressures).sampleVariance(),
                        () -> StatUtils.variance(pressures)),
                new Pair(
                        "statistics: Hipparchus covariance matrix",
                        () -> new Covariance(measurements).getCovarianceMatrix().getData(),
                        () -> covariance(measurements)),
                new Pair(
                        "statistics: Commons Math correlation against Guava",
                        () -> new PearsonsCorrelation().correlation(years, levels),
                        () -> paired(years, levels).pearsonsCorrelationCoefficient()),
                new Pair(
                        "statistics: Commons Math trend over years",
                        () -> commonsTrend(years, levels),
                        () -> trend(years, levels)),
                new Pair(
                        "statistics: Commons Math multiple regression against EJML",
                        () -> commonsRegression(features, response),
                        () -> ejmlRegression(features, response)),
                new Pair(
                        "statistics: Hipparchus Welch t",
                        () -> new TTest().t(control, treated),
                        () -> welch(control, treated)),
                new Pair(
                        "statistics: Guava percentiles against Hipparchus",
                        () -> Data.map(
                                new double[] {5, 25, 50, 75, 95, 99},
                                p -> Quantiles.percentiles().index((int) p).compute(latencies)),
                        () -> Data.map(
                                new double[] {5, 25, 50, 75, 95, 99},
                                p -> new Percentile()
                                        .withEstimationType(Percentile.EstimationType.R_7)
                                        .evaluate(latencies, p))));
    }

    private static double mean(double[] values) {
        double sum = 0;
        for (double value : values) {
            sum += value;
        }
        return sum / values.length;
    }

    private static double centralSum(double[] values, int power) {
        double mean = mean(values);
        double sum = 0;
        for (double value : values) {
            sum += Math.pow(value - mean, power);
        }
        return sum;
    }

    private static double variance(double[] values) {
        return centralSum(values, 2) / (values.length - 1);
    }

    private static double skewness(double[] values) {
        double n = values.length;
        return n / ((n - 1) * (n - 2)) * centralSum(values, 3) / Math.pow(variance(values), 1.5);
    }

    private static double kurtosis(double[] values) {
        double n = values.length;
        double variance = variance(values);
        return n * (n + 1) / ((n - 1) * (n - 2) * (n - 3)) * centralSum(values, 4) / (variance * variance)
                - 3 * (n - 1) * (n - 1) / ((n - 2) * (n - 3));
    }

    private static double welch(double[] first, double[] second) {
        return (mean(first) - mean(second))
                / Math.sqrt(variance(first) / first.length + variance(second) / second.length);
    }

    private static double covariance(double[] x, double[] y) {
        double meanX = mean(x);
        double meanY = mean(y);
        double sum = 0;
        for (int i = 0; i < x.length; i++) {
            sum += (x[i] - meanX) * (y[i] - meanY);
        }
        return sum / (x.length - 1);
    }

    private static double[][] covariance(double[][] rows) {
        int size = rows[0].length;
        double[][] columns = new double[size][rows.length];
        for (int i = 0; i < rows.length; i++) {
            for (int j = 0; j < size; j++) {
                columns[j][i] = rows[i][j];
            }
        }
        double[][] covariance = new double[size][size];
        for (int i = 0; i < size; i++) {
            for (int j = 0; j < size; j++) {
                covariance[i][j] = covariance(columns[i], columns[j]);
            }
        }
        return covariance;
    }

    private static PairedStatsAccumulator paired(double[] x, double[] y) {
        PairedStatsAccumulator accumulator = new PairedStatsAccumulator();
        for (int i = 0; i < x.length; i++) {
            accumulator.add(x[i], y[i]);
        }
        return accumulator;
    }

    private static double[] commonsTrend(double[] x, double[] y) {
        SimpleRegression regression = new SimpleRegression();
        for (int i = 0; i < x.length; i++) {
            regression.addData(x[i], y[i]);
        }
        return new double[] {regression.getIntercept(), regression.getSlope()};
    }

    private static double[] trend(double[] x, double[] y) {
        double slope = covariance(x, y) / covariance(x, x);
        return new double[] {mean(y) - slope * mean(x), slope};
    }

    private static double[] commonsRegression(double[][] features, double[] response) {
        OLSMultipleLinearRegression regression = new OLSMultipleLinearRegression();
        regression.newSampleData(response, features);
        return regression.estimateRegressionParameters();
    }

    private static double[] ejmlRegression(double[][] features, double[] response) {
        DMatrixRMaj design = new DMatrixRMaj(features.length, features[0].length + 1);
        CommonOps_DDRM.fill(design, 1);
        CommonOps_DDRM.insert(new DMatrixRMaj(features), design, 0, 1);
        DMatrixRMaj parameters = new DMatrixRMaj(design.numCols, 1);
        CommonOps_DDRM.solve(design, new DMatrixRMaj(response), parameters);
        return parameters.data;
    }
}
