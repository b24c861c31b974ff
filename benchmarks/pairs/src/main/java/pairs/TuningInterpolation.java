package pairs;

import static pairs.Data.map;

import Jama.Matrix;
import java.util.List;
import org.apache.commons.math3.analysis.interpolation.DividedDifferenceInterpolator;
import org.apache.commons.math3.analysis.interpolation.NevilleInterpolator;
import org.apache.commons.math3.analysis.interpolation.SplineInterpolator;
import org.apache.commons.math3.analysis.polynomials.PolynomialFunction;
import org.apache.commons.math3.analysis.polynomials.PolynomialsUtils;
import org.hipparchus.analysis.interpolation.HermiteInterpolator;
import org.hipparchus.analysis.interpolation.LinearInterpolator;

/** Held-out pairs in interpolation and polynomials. */
final class TuningInterpolation {
    private TuningInterpolation() {}

    static List<Pair> pairs(Data data) {
        double[] knots = data.knots(40, 0.5);
        double[] heights = data.signal(40, 10);
        double[] queries = data.uniform(200, 0, knots[39]);
        double[] times = map(data.knots(100, 60), time -> 1.7e9 + time);
        double[] readings = data.signal(100, 21);
        double[] moments = data.uniform(300, times[0], times[99]);
        double[] nodes = data.knots(9, 0.3);
        double[] values = map(nodes, x -> Math.exp(-x) * Math.cos(2 * x));
        double[] between = data.uniform(100, 0, nodes[8]);
        double[] samples = data.signal(9, 0);
        double[] coefficients = data.normal(13, 0, 1);
        double[] points = data.uniform(200, -1, 1);
        return List.of(
                new Pair(
                        "interpolation: Commons Math natural spline",
                        () -> map(queries, new SplineInterpolator().interpolate(knots, heights)::value),
                        () -> spline(knots, heights, queries)),
                new Pair(
                        "interpolation: Hipparchus linear over timestamps",
                        () -> map(moments, new LinearInterpolator().interpolate(times, readings)::value),
                        () -> map(moments, moment -> linear(times, readings, moment))),
                new Pair(
                        "interpolation: Commons Math Neville against Hipparchus Hermite",
                        () -> map(between, new NevilleInterpolator().interpolate(nodes, values)::value),
                        () -> hermite(nodes, values, between)),
                new Pair(
                        "interpolation: Commons Math Newton coefficients against a JAMA Vandermonde solve",
                        () -> new DividedDifferenceInterpolator()
                                .interpolate(nodes, samples)
                                .getCoefficients(),
                        () -> vandermonde(nodes, samples)),
                new Pair(
                        "polynomials: Commons Math Horner",
                        () -> map(points, new PolynomialFunction(coefficients)::value),
                        () -> map(points, x -> powerSum(coefficients, x))),
                new Pair(
                        "polynomials: Commons Math Chebyshev of degree 10",
                        () -> map(points, PolynomialsUtils.createChebyshevPolynomial(10)::value),
                        () -> map(points, x -> Math.cos(10 * Math.acos(x)))));
    }

    private static int interval(double[] knots, double x) {
        int index = 0;
        while (index < knots.length - 2 && x >= knots[index + 1]) {
            index++;
        }
        return index;
    }

    private static double linear(double[] knots, double[] values, double x) {
        int i = interval(knots, x);
        double share = (x - knots[i]) / (knots[i + 1] - knots[i]);
        return (1 - share) * values[i] + share * values[i + 1];
    }

    private static double[] spline(double[] knots, double[] values, double[] queries) {
        int n = knots.length;
        double[] upper = new double[n];
        double[] curvature = new double[n];
        for (int i = 1; i < n - 1; i++) {
            double left = knots[i] - knots[i - 1];
            double right = knots[i + 1] - knots[i];
            double bend = (values[i + 1] - values[i]) / right - (values[i] - values[i - 1]) / left;
            double pivot = 2 * (left + right) - left * upper[i - 1];
            upper[i] = right / pivot;
            curvature[i] = (6 * bend - left * curvature[i - 1]) / pivot;
        }
        for (int i = n - 2; i > 0; i--) {
            curvature[i] -= upper[i] * curvature[i + 1];
        }
        return map(queries, x -> {
            int i = interval(knots, x);
            double width = knots[i + 1] - knots[i];
            double a = (knots[i + 1] - x) / width;
            double b = (x - knots[i]) / width;
            return a * values[i]
                    + b * values[i + 1]
                    + ((a * a * a - a) * curvature[i] + (b * b * b - b) * curvature[i + 1]) * width * width / 6;
        });
    }

    private static double[] hermite(double[] nodes, double[] values, double[] queries) {
        HermiteInterpolator interpolator = new HermiteInterpolator();
        for (int i = 0; i < nodes.length; i++) {
            interpolator.addSamplePoint(nodes[i], new double[] {values[i]});
        }
        return map(queries, x -> interpolator.value(x)[0]);
    }

    private static double[] vandermonde(double[] nodes, double[] values) {
        Matrix powers = new Matrix(nodes.length, nodes.length);
        for (int i = 0; i < nodes.length; i++) {
            for (int j = 0; j < nodes.length; j++) {
                powers.set(i, j, Math.pow(nodes[i], j));
            }
        }
        return powers.solve(new Matrix(values, values.length)).getRowPackedCopy();
    }

    private static double powerSum(double[] coefficients, double x) {
        double sum = 0;
        for (int i = 0; i < coefficients.length; i++) {
            sum += coefficients[i] * Math.pow(x, i);
        }
        return sum;
    }
}
