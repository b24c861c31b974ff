package dev.gemmguard.probe.internal;

import java.util.List;
import java.util.stream.IntStream;

/**
 * One result of one experiment, with every element that gave it. The experiment multiplies {@code terms} pairs, taken in
 * turn from {@code varied} and {@code fixed}; signs have been removed.
 */
record Answer(List<Double> varied, List<Double> fixed, int terms, double observed, Region region) {
    double x() {
        return varied.get(0);
    }

    double y() {
        return fixed.get(0);
    }

    double term(int index) {
        return varied.get(index % varied.size()) * fixed.get(index % fixed.size());
    }

    /** Exact because the plan's values are chosen so; a compensated sum is not needed. */
    double exact() {
        return IntStream.range(0, terms).mapToDouble(this::term).reduce(0, Double::sum);
    }
}
