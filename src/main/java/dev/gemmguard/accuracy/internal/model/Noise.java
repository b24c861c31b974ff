package dev.gemmguard.accuracy.internal.model;

/**
 * What honest arithmetic may add to one element, in the oracle's unit.
 *
 * @param inputs the variance from rounding the operands
 * @param sums the variance from adding
 * @param drift the expected loss toward zero, from truncation
 * @param output the variance from rounding the result
 */
public record Noise(double inputs, double sums, double drift, double output) {
    /** The typical error. */
    public double scale() {
        return Math.sqrt(inputs + sums + drift * drift + output);
    }

    /** The typical error against the result of the rounded operands. */
    public double scaleOfSums() {
        return Math.sqrt(sums + drift * drift + output);
    }
}
