package dev.gemmguard.accuracy.internal.fingerprint;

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

    /** Chance reaches this many standard errors, and ten times as many over the support, since the error is itself estimated. */
    private static final double CHANCE = 6;

    /** Standard errors that suffice to doubt or to excuse, which fail nothing. */
    private static final double NOTICEABLE = 4;

    /** A true prediction's slope is within the first of 1 apart from chance, and within the second at worst. */
    private static final double NEAR = 0.1;

    private static final double NEAR_AT_WORST = 0.3;

    /** An honest kernel with this slope follows the prediction too. */
    private static final double FOLLOWS = 0.4;

    /** A direction with less than this share of its length outside the others is one of them. */
    private static final double DEPENDENT = 1e-6;

    /** Orthonormal directions that span the given ones. */
    static List<double[]> basis(List<double[]> directions) {
        List<double[]> basis = new ArrayList<>();
        for (double[] direction : directions) {
            double[] rest = without(direction, basis);
            double length = length(rest);
            if (length > DEPENDENT * length(direction)) {
                basis.add(DoubleStream.of(rest).map(value -> value / length).toArray());
            }
        }
        return basis;
    }

    static double[] without(double[] vector, List<double[]> basis) {
        double[] rest = vector.clone();
        basis.forEach(direction -> RowSums.addOne(rest, -RowSums.dot(rest, direction), direction));
        return rest;
    }

    static double length(double[] vector) {
        return Math.sqrt(RowSums.dot(vector, vector));
    }

    /** Each grouping numbers the rows or the columns that the elements lie in, along which errors may be shared. */
    static Slope fit(double[] observed, double[] prediction, List<double[]> basis, List<int[]> groupings) {
        double[] d = without(prediction, basis);
        double[] e = without(observed, basis);
        double squares = RowSums.dot(d, d);
        if (!(squares > DEPENDENT * DEPENDENT * RowSums.dot(prediction, prediction))) {
            return new Slope(0, Double.POSITIVE_INFINITY, 0, length(e));
        }
        double slope = RowSums.dot(e, d) / squares;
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
            weighted = Math.max(weighted, RowSums.dot(sums, sums) / squares);
        }
        // The largest of the usual estimate and those that allow for errors that are of unequal size, or shared.
        double variance = Math.max(residuals / Math.max(1, d.length - basis.size() - 1), weighted) / squares;
        return new Slope(
                slope, Math.sqrt(variance), Math.min(1 / fourths, d.length - basis.size() - 1), Math.sqrt(residuals));
    }

    /** How far from its true value chance can take the slope. The fewer the elements, the less its error is known. */
    double reachOfChance() {
        return support >= 4 ? (CHANCE + 10 * CHANCE / support) * error : Double.POSITIVE_INFINITY;
    }

    /** Near 1, and beyond chance. */
    boolean isOne() {
        return Math.abs(value - 1) <= Math.min(NEAR_AT_WORST, NEAR + NOTICEABLE * error) && value >= reachOfChance();
    }

    /** The same for a prediction whose size may be off by a factor of four. */
    boolean isRoughlyOne() {
        return value >= Math.max(0.25, reachOfChance()) && value <= 4;
    }

    /** Whether an honest kernel's errors follow a prediction as a result's do. Far noisier errors can seem to by chance. */
    boolean mimics(Slope result) {
        return value > FOLLOWS && (value > NOTICEABLE * error || residual <= 3 * result.residual);
    }

    boolean isNotOne() {
        return support >= 2 && Math.abs(value - 1) > Math.max(0.5, (NOTICEABLE + 5 * NOTICEABLE / support) * error);
    }
}
