package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.internal.RowSums;
import dev.gemmguard.internal.Text;
import java.util.OptionalDouble;
import java.util.function.DoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Finds the value of one constant that reproduces a result best, by the secant method. */
final class ConstantFit {
    private static final int SECANT_STEPS = 12;

    /** The search ends once a step moves the value by less than this share of its distance from the declared one. */
    private static final double CONVERGED = 1e-4;

    private static final int MOST_DIGITS = 4;

    private ConstantFit() {}

    static double firstGuess(double declared) {
        return declared * (1 + 0x1p-6);
    }

    /**
     * The roundest value that fits nearly as well as the best.
     *
     * @param guess where the search starts
     * @param promising the share of the squared error that lies along the first step, below which the search is given up
     * @param asGood how many times the best value's squared error a rounder one may leave
     */
    static OptionalDouble of(
            Witnesses witnesses,
            double declared,
            double guess,
            double promising,
            double asGood,
            DoubleFunction<double[]> predict) {
        double last = declared;
        double[] ofLast = witnesses.references;
        double value = guess;
        double[] ofValue = predict.apply(value);
        double[] first = witnesses.difference(ofValue, ofLast);
        if (!(Math.pow(RowSums.dot(witnesses.errors, first), 2)
                > promising * witnesses.squaredErrors() * RowSums.dot(first, first))) {
            return OptionalDouble.empty();
        }
        for (int step = 0; step < SECANT_STEPS; step++) {
            double[] direction = witnesses.difference(ofValue, ofLast);
            double[] rest = witnesses.difference(witnesses.results, ofValue);
            double along = RowSums.dot(rest, direction) / RowSums.dot(direction, direction);
            if (!Double.isFinite(along) || Math.abs(along * (value - last)) < CONVERGED * Math.abs(value - declared)) {
                break;
            }
            double next = value + along * (value - last);
            last = value;
            ofLast = ofValue;
            value = next * declared < 0 ? 0 : next;
            ofValue = predict.apply(value);
        }
        double best = value;
        double least = asGood * witnesses.left(ofValue);
        return OptionalDouble.of(DoubleStream.concat(
                        DoubleStream.of(0),
                        IntStream.rangeClosed(1, MOST_DIGITS)
                                .mapToDouble(digits -> Double.parseDouble(Text.digits(best, digits))))
                .filter(round -> witnesses.left(predict.apply(round)) <= least)
                .findFirst()
                .orElse(best));
    }
}
