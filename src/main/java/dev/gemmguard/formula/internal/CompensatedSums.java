package dev.gemmguard.formula.internal;

import java.util.Arrays;
import org.apache.commons.numbers.core.Sum;

/** A reference's sums, which are better than any float64 kernel's, so that they favour no order of adding. */
final class CompensatedSums {
    private CompensatedSums() {}

    static void ofRows(double[] terms, int divisor, double[] into) {
        int length = into.length == 0 ? 0 : terms.length / into.length;
        for (int row = 0; row < into.length; row++) {
            Sum sum = Sum.create();
            for (int at = row * length; at < (row + 1) * length; at++) {
                sum.add(terms[at]);
            }
            into[row] = sum.getAsDouble() / divisor;
        }
    }

    static void running(double[] terms, int length, double[] into) {
        for (int start = 0; start < terms.length; start += length) {
            Sum sum = Sum.create();
            for (int at = start; at < start + length; at++) {
                into[at] = sum.add(terms[at]).getAsDouble();
            }
        }
    }

    static void scattered(double[] terms, int[] targets, double[] into) {
        Sum[] sums = new Sum[into.length];
        for (int at = 0; at < targets.length; at++) {
            Sum sum = sums[targets[at]];
            sums[targets[at]] = sum == null ? Sum.of(terms[at]) : sum.add(terms[at]);
        }
        Arrays.setAll(into, at -> sums[at] == null ? 0 : sums[at].getAsDouble());
    }
}
