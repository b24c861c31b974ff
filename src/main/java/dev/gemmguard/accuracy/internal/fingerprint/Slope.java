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
 * @param residual the length of what this one fit leaves unexplained
 */
record Slope(double value, double error, double support, double residual) {

    /** Chance reaches CHANCE + CHANCE_OF_FEW / support standard errors, since on few elements the error is itself uncertain. */
    private static final double CHANCE = 6;

    private static final double CHANCE_OF_FEW = 60;

    /** On less support, chance can give any slope. */
    private static final int LEAST_SUPPORT = 4;

    /** Ruling a candidate out fails nothing, so it needs only NOTICEABLE + NOTICEABLE_OF_FEW / support standard errors. */
    private static final double NOTICEABLE = 4;

    private static final double NOTICEABLE_OF_FEW = 20;
    private static final int LEAST_SUPPORT_TO_RULE_OUT = 2;

    /** A slope that is ruled out is at least this far from 1. */
    private static final double FAR = 0.5;

    /** A rough prediction's size may be off by this factor. */
    private static final double ROUGH = 4;

    /** A true prediction's slope is within NEAR + NOTICEABLE standard errors of 1, and never further than NEAR_AT_WORST. */
    private static final double NEAR = 0.1;

    private static final double NEAR_AT_WORST = 0.3;

    /** An honest kernel with this slope follows the prediction too. */
    private static final double FOLLOWS = 0.4;

    /** Errors that leave over this many times the result's residual are far noisier than it. */
    private static final double NOISIER = 3;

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
        double[] predicted = without(prediction, basis);
        double[] errors = without(observed, basis);
        double squares = RowSums.dot(predicted, predicted);
        if (!(squares > DEPENDENT * DEPENDENT * RowSums.dot(prediction, prediction))) {
            return new Slope(0, Double.POSITIVE_INFINITY, 0, length(errors));
        }
        double slope = RowSums.dot(errors, predicted) / squares;
        double residuals = 0;
        double weighted = 0;
        double fourths = 0;
        for (int slot = 0; slot < predicted.length; slot++) {
            double residual = errors[slot] - slope * predicted[slot];
            double share = predicted[slot] * predicted[slot] / squares;
            residuals += residual * residual;
            weighted += share * residual * residual;
            fourths += share * share;
        }
        for (int[] groups : groupings) {
            double[] sums = new double[predicted.length];
            for (int slot = 0; slot < predicted.length; slot++) {
                sums[groups[slot]] += predicted[slot] * (errors[slot] - slope * predicted[slot]);
            }
            weighted = Math.max(weighted, RowSums.dot(sums, sums) / squares);
        }
        // The largest of the usual estimate and those that allow for errors that are of unequal size, or shared.
        double variance = Math.max(residuals / Math.max(1, predicted.length - basis.size() - 1), weighted) / squares;
        return new Slope(
                slope,
                Math.sqrt(variance),
                Math.min(1 / fourths, predicted.length - basis.size() - 1),
                Math.sqrt(residuals));
    }

    /** How far from its true value chance can take the slope. The fewer the elements, the less its error is known. */
    double reachOfChance() {
        return support >= LEAST_SUPPORT ? (CHANCE + CHANCE_OF_FEW / support) * error : Double.POSITIVE_INFINITY;
    }

    /** Near 1, and beyond chance. */
    boolean isOne() {
        return Math.abs(value - 1) <= Math.min(NEAR_AT_WORST, NEAR + NOTICEABLE * error) && value >= reachOfChance();
    }

    /** The same for a prediction of which only the shape is known. */
    boolean isRoughlyOne() {
        return value >= Math.max(1 / ROUGH, reachOfChance()) && value <= ROUGH;
    }

    /** Whether an honest kernel's errors follow a prediction as a result's do. Far noisier errors can seem to by chance. */
    boolean mimics(Slope result) {
        return value > FOLLOWS && (value > NOTICEABLE * error || residual <= NOISIER * result.residual);
    }

    /** Far from 1, beyond chance. A noisy slope neither does this nor {@link #isOne}, and leaves its candidate open. */
    boolean rulesOutOne() {
        return support >= LEAST_SUPPORT_TO_RULE_OUT
                && Math.abs(value - 1) > Math.max(FAR, (NOTICEABLE + NOTICEABLE_OF_FEW / support) * error);
    }
}
