package dev.gemmguard.accuracy.internal;

import dev.gemmguard.internal.RowSums;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * The least-squares fit of observed errors to predicted ones, after both have lost what some other directions explain.
 *
 * @param error the standard error of the slope
 * @param support how many elements the prediction effectively rests on
 *
 * @param residual the length of what the fit leaves unexplained
 */
record Slope(double value, double error, double support, double residual) {

    /** Orthonormal directions that span the given ones. */
    static List<double[]> basis(List<double[]> directions) {
        List<double[]> basis = new ArrayList<>();
        for (double[] direction : directions) {
            double[] rest = without(direction, basis);
            double length = length(rest);
            if (length > 1e-6 * length(direction)) {
                basis.add(DoubleStream.of(rest).map(value -> value / length).toArray());
            }
        }
        return basis;
    }

    static double[] without(double[] vector, List<double[]> basis) {
        double[] rest = vector.clone();
        basis.forEach(direction -> RowSums.addOne(rest, -ProductSample.dot(rest, direction), direction));
        return rest;
    }

    static double length(double[] vector) {
        return Math.sqrt(ProductSample.dot(vector, vector));
    }

    /** Each grouping numbers the rows or the columns that the elements lie in, along which errors may be shared. */
    static Slope fit(double[] observed, double[] prediction, List<double[]> basis, List<int[]> groupings) {
        double[] d = without(prediction, basis);
        double[] e = without(observed, basis);
        double squares = ProductSample.dot(d, d);
        if (!(squares > 1e-12 * ProductSample.dot(prediction, prediction))) {
            return new Slope(0, Double.POSITIVE_INFINITY, 0, length(e));
        }
        double slope = ProductSample.dot(e, d) / squares;
        double residuals = 0;
        double weighted = 0;
        double fourths = 0;
        for (int slot = 0; slot < d.length; slot++) {
            double residual = e[slot] - slope * d[slot];
            double share = d[slot] * d[slot] / squares;
            residuals += residual * residual;
            weighted += share * residual * residual;
            fourths += share * share;
        }
        for (int[] groups : groupings) {
            double[] sums = new double[d.length];
            for (int slot = 0; slot < d.length; slot++) {
                sums[groups[slot]] += d[slot] * (e[slot] - slope * d[slot]);
            }
            weighted = Math.max(weighted, ProductSample.dot(sums, sums) / squares);
        }
        // The largest of the usual estimate and those that allow for errors that are of unequal size, or shared.
        double variance = Math.max(residuals / Math.max(1, d.length - basis.size() - 1), weighted) / squares;
        return new Slope(
                slope, Math.sqrt(variance), Math.min(1 / fourths, d.length - basis.size() - 1), Math.sqrt(residuals));
    }

    /** How far from its true value chance can take the slope. The fewer the elements, the less its error is known. */
    double reachOfChance() {
        return support >= 4 ? (6 + 60 / support) * error : Double.POSITIVE_INFINITY;
    }

    /** Near 1, and beyond chance. */
    boolean isOne() {
        return Math.abs(value - 1) <= Math.min(0.3, 0.1 + 4 * error) && value >= reachOfChance();
    }

    /** The same for a prediction whose size may be off by a factor of four. */
    boolean isRoughlyOne() {
        return value >= Math.max(0.25, reachOfChance()) && value <= 4;
    }

    /** Whether an honest kernel's errors follow a prediction as a result's do. Far noisier errors can seem to by chance. */
    boolean mimics(Slope result) {
        return value > 0.4 && (value > 4 * error || residual <= 3 * result.residual);
    }

    boolean isNotOne() {
        return support >= 2 && Math.abs(value - 1) > Math.max(0.5, (4 + 20 / support) * error);
    }
}
