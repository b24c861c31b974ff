package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.analysis.interpolation.AkimaSplineInterpolator;
import org.apache.commons.math3.analysis.interpolation.DividedDifferenceInterpolator;
import org.apache.commons.math3.analysis.polynomials.PolynomialFunction;
import org.apache.commons.math3.analysis.polynomials.PolynomialsUtils;
import org.hipparchus.analysis.interpolation.BilinearInterpolator;
import org.hipparchus.util.MathArrays;

/** Held-out interpolation and polynomials. */
final class HeldOutInterpolation {
    private HeldOutInterpolation() {}

    static List<Pair> pairs(Data data) {
        double[] knots = data.knots(100, 0.5);
        double[] values = data.signal(100, 20);
        double[] queries = data.uniform(300, 0, knots[99]);
        double[] nodes = data.knots(8, 1);
        double[] nodeValues = data.signal(8, 0);
        double[] between = data.uniform(100, 0, nodes[7]);
        double[] eastings = data.knots(20, 30);
        double[] northings = data.knots(25, 30);
        double[][] elevations = data.matrix(20, 25, 800, 15);
        double[] east = data.uniform(200, 0, eastings[19]);
        double[] north = data.uniform(200, 0, northings[24]);
        double[] points = data.uniform(200, -1, 1);
        double[] first = data.normal(12, 0, 1);
        double[] second = data.normal(20, 0, 1);
        return List.of(
                new Pair(
                        "interpolation: Commons Math Akima spline against Hipparchus",
                        () -> Data.map(queries, new AkimaSplineInterpolator().interpolate(knots, values)::value),
                        () -> Data.map(
                                queries,
                                new org.hipparchus.analysis.interpolation.AkimaSplineInterpolator()
                                        .interpolate(knots, values)::value)),
                new Pair(
                        "interpolation: Commons Math divided differences against Lagrange's formula",
                        () -> Data.map(
                                between, new DividedDifferenceInterpolator().interpolate(nodes, nodeValues)::value),
                        () -> Data.map(between, x -> lagrange(nodes, nodeValues, x))),
                new Pair(
                        "interpolation: Hipparchus bilinear elevations",
                        () -> hipparchusBilinear(eastings, northings, elevations, east, north),
                        () -> bilinear(eastings, northings, elevations, east, north)),
                new Pair(
                        "polynomials: Commons Math Legendre of degree 8",
                        () -> Data.map(points, PolynomialsUtils.createLegendrePolynomial(8)::value),
                        () -> Data.map(points, x -> legendre(8, x))),
                new Pair(
                        "polynomials: Commons Math shift of the origin",
                        () -> PolynomialsUtils.shift(first, 0.7),
                        () -> taylorShift(first, 0.7)),
                new Pair(
                        "polynomials: Commons Math product against Hipparchus convolution",
                        () -> new PolynomialFunction(first)
                                .multiply(new PolynomialFunction(second))
                                .getCoefficients(),
                        () -> MathArrays.convolve(first, second)));
    }

    private static double lagrange(double[] nodes, double[] values, double x) {
        double sum = 0;
        for (int i = 0; i < nodes.length; i++) {
            double term = values[i];
            for (int j = 0; j < nodes.length; j++) {
                if (j != i) {
                    term *= (x - nodes[j]) / (nodes[i] - nodes[j]);
                }
            }
            sum += term;
        }
        return sum;
    }

    private static double[] hipparchusBilinear(double[] xs, double[] ys, double[][] grid, double[] x, double[] y) {
        var surface = new BilinearInterpolator().interpolate(xs, ys, grid);
        double[] results = new double[x.length];
        Arrays.setAll(results, i -> surface.value(x[i], y[i]));
        return results;
    }

    private static double[] bilinear(double[] xs, double[] ys, double[][] grid, double[] x, double[] y) {
        double[] results = new double[x.length];
        for (int k = 0; k < x.length; k++) {
            int i = cell(xs, x[k]);
            int j = cell(ys, y[k]);
            double across = (x[k] - xs[i]) / (xs[i + 1] - xs[i]);
            double along = (y[k] - ys[j]) / (ys[j + 1] - ys[j]);
            double low = grid[i][j] + across * (grid[i + 1][j] - grid[i][j]);
            double high = grid[i][j + 1] + across * (grid[i + 1][j + 1] - grid[i][j + 1]);
            results[k] = low + along * (high - low);
        }
        return results;
    }

    private static int cell(double[] knots, double x) {
        int cell = 0;
        while (cell < knots.length - 2 && knots[cell + 1] < x) {
            cell++;
        }
        return cell;
    }

    private static double legendre(int degree, double x) {
        double previous = 1;
        double current = x;
        for (int k = 1; k < degree; k++) {
            double next = ((2 * k + 1) * x * current - k * previous) / (k + 1);
            previous = current;
            current = next;
        }
        return current;
    }

    /** Repeated synthetic division. */
    private static double[] taylorShift(double[] coefficients, double shift) {
        double[] shifted = coefficients.clone();
        for (int k = 0; k < shifted.length - 1; k++) {
            for (int i = shifted.length - 2; i >= k; i--) {
                shifted[i] += shift * shifted[i + 1];
            }
        }
        return shifted;
    }
}
