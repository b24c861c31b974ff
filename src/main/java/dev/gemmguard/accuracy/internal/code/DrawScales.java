package dev.gemmguard.accuracy.internal.code;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.code.internal.Sampler;
import dev.gemmguard.code.internal.values.Numbers;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.operation.internal.code.PlainCode;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Sum;

/** Each element's typical error in one result of plain code, from so many runs of each kind. */
final class DrawScales {
    /** A run has taken another branch where it is this many times as far from the reference as another run is. */
    private static final double JUMP = 0x1p10;

    /** As for formulas, a row's typical error counts for no more than so many roundoffs of its RMS. */
    private static final double MOST_ROUNDOFFS_OF_ROW = 16;

    private static final int COMPARED = 1024;

    final double[] reference;
    final double[] deviations;

    /** The runs that only round otherwise. Each is a possible run, so its values are right answers. */
    final List<double[]> rounded;

    /** The size of the inputs, which stands for that of the terms where a result has cancelled. */
    final double ofInputs;

    private final double roundoff;

    DrawScales(PlainCode code, Recipe mode, double ofInputs, int count) {
        this.ofInputs = ofInputs;
        Sampler sampler = code.samplers().apply(mode);
        reference = code.reference().values();
        roundoff = mode.stepFormat().unitRoundoff();
        rounded = sampler.rounded(count).stream()
                .map(run -> run.get(code.index()))
                .toList();
        deviations = new double[reference.length];
        if (code.reference().type() == Numbers.Type.WHOLE) {
            return;
        }
        List<double[]> loose =
                sampler.loose(count).stream().map(run -> run.get(code.index())).toList();
        int length = RowTypes.lengthOf(code.reference());
        for (int start = 0; start < reference.length; start += length) {
            fillRow(start, length, loose, sampler.moves());
        }
    }

    private void fillRow(int start, int length, List<double[]> loose, double moves) {
        double size = RowTypes.rms(reference, start, length);
        for (int at = start; at < start + length; at++) {
            // Rounding errors that leave half of the digits are small. A larger distance may be a jump.
            double small = Math.sqrt(roundoff) * Math.max(size, Math.abs(reference[at]));
            double ofRounded = rms(rounded, at, Math.max(small, JUMP * nearest(at)));
            double ofLoose = rms(loose, at, Math.max(small, Math.sqrt(roundoff) * ofInputs));
            // Code that counts or ranks is exact where another method rounds.
            double least = Double.isFinite(reference[at]) ? (moves - 1) * roundoff * Math.abs(reference[at]) : 0;
            deviations[at] = Math.max(least, Math.max(ofRounded, ofLoose));
        }
        if (RowTypes.hasEvenErrors(reference, deviations, start, length)) {
            double typical = Math.min(
                    Medians.of(Arrays.stream(deviations, start, start + length)),
                    MOST_ROUNDOFFS_OF_ROW * roundoff * size);
            for (int at = start; at < start + length; at++) {
                deviations[at] = Math.max(deviations[at], typical);
            }
        }
    }

    /** The second nearest run's distance, since one may be near by chance. */
    private double nearest(int at) {
        double first = Double.POSITIVE_INFINITY;
        double second = Double.POSITIVE_INFINITY;
        for (double[] run : rounded) {
            double distance = Math.abs(run[at] - reference[at]);
            if (distance < second) {
                second = Math.max(first, distance);
                first = Math.min(first, distance);
            }
        }
        return second;
    }

    /** Of the runs' distances from the reference, as far as they are within a bound. */
    private double rms(List<double[]> runs, int at, double bound) {
        double largest = 0;
        for (double[] run : runs) {
            double distance = Math.abs(run[at] - reference[at]);
            largest = distance <= bound && distance > largest && Double.isFinite(distance) ? distance : largest;
        }
        double squares = 0;
        int count = 0;
        for (double[] run : runs) {
            double share = Math.abs(run[at] - reference[at]) / largest;
            if (share <= 1) {
                squares += share * share;
                count++;
            }
        }
        return count == 0 ? 0 : largest * Math.sqrt(squares / count);
    }

    private static double squaredCosine(double[] a, double[] b) {
        double product = Sum.ofProducts(a, b).getAsDouble();
        return product
                * product
                / Sum.ofProducts(a, a).getAsDouble()
                / Sum.ofProducts(b, b).getAsDouble();
    }

    /** How many elements have errors of their own. Where all follow a few roundings, as in a solve, any two runs are alike. */
    double independent() {
        int[] sample = IntStream.of(Spread.indices(reference.length, COMPARED))
                .filter(at -> deviations[at] > 0)
                .toArray();
        List<double[]> differences = new ArrayList<>();
        for (int run = 0; run + 1 < rounded.size(); run += 2) {
            double[] one = rounded.get(run);
            double[] other = rounded.get(run + 1);
            differences.add(IntStream.of(sample)
                    .mapToDouble(at -> (one[at] - other[at]) / deviations[at])
                    .map(each -> Math.abs(each) < JUMP ? each : 0)
                    .toArray());
        }
        DoubleStream.Builder alike = DoubleStream.builder();
        for (int one = 0; one < differences.size(); one++) {
            for (int other = 0; other < one; other++) {
                alike.add(squaredCosine(differences.get(one), differences.get(other)));
            }
        }
        return Math.max(1, 1 / alike.build().filter(Double::isFinite).average().orElse(1));
    }
}
