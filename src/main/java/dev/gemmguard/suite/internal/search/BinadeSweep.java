package dev.gemmguard.suite.internal.search;

import dev.gemmguard.formula.internal.InputRange;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.precision.internal.FloatFormat;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The arguments of a function of each element: some in every binade of its domain, and most where functions have their pieces. */
final class BinadeSweep {
    private static final EdgePage.Label LABEL = new EdgePage.Label(Edges.Group.SWEEP, "sweeps the function's domain");

    /** The errors of a page are squared, so its values must not span float64's whole range. */
    private static final int BINADES_OF_A_PAGE = 128;

    private static final int IN_A_STATED_RANGE = 2048;

    /** A layer with few elements gets fewer arguments, and not more calls than this for each band of binades. */
    private static final int MOST_PAGES = 32;

    private final PageMaker maker;
    private final Random random;

    BinadeSweep(PageMaker maker, Random random) {
        this.maker = maker;
        this.random = random;
    }

    /** Each input is swept in turn, while the others keep their usual values. */
    List<List<PageMaker.Row>> pages() {
        List<List<PageMaker.Row>> pages = new ArrayList<>();
        for (int input : maker.shape.varied()) {
            Map<Integer, List<Double>> bands = arguments(
                            maker.shape.inputs().get(input).allowed())
                    .boxed()
                    .collect(Collectors.groupingBy(BinadeSweep::band, TreeMap::new, Collectors.toList()));
            for (List<Double> band : bands.values()) {
                Collections.shuffle(band, random);
                Chunks.of(band, maker.rows * maker.length).stream()
                        .limit(MOST_PAGES)
                        .forEach(values -> pages.add(rows(input, values)));
            }
        }
        return pages;
    }

    /** The band around 1 is the first, since a failure there matters most. It holds all of float32. */
    private static int band(double value) {
        int band = Math.getExponent(value) / BINADES_OF_A_PAGE;
        return 2 * Math.abs(band) + (band < 0 ? 1 : 0);
    }

    private List<PageMaker.Row> rows(int input, List<Double> values) {
        return IntStream.range(0, maker.rows)
                .mapToObj(row -> IntStream.range(row * maker.length, (row + 1) * maker.length)
                        .mapToDouble(at -> values.get(at % values.size()))
                        .toArray())
                .map(row -> new PageMaker.Row(LABEL, Map.of(input, row), -1))
                .toList();
    }

    private DoubleStream arguments(InputRange range) {
        FloatFormat format = maker.format;
        DoubleStream inBinades = IntStream.range(Math.getExponent(format.minNormal()), Math.getExponent(format.max()))
                .boxed()
                .flatMapToDouble(this::inBinade);
        DoubleStream halves = IntStream.rangeClosed(1, 64).mapToDouble(count -> count / 2.0);
        DoubleStream signed = Stream.of(inBinades, halves, near(1))
                .flatMapToDouble(values -> values)
                .flatMap(value -> DoubleStream.of(value, -value));
        return Stream.of(signed, near(range.least()), near(range.most()), across(range))
                .flatMapToDouble(values -> values)
                .map(format::round)
                .filter(value ->
                        Double.isFinite(value) && Math.abs(value) >= format.minNormal() && range.contains(value))
                .distinct();
    }

    /** Its first value, and one from each of some equal stretches. */
    private DoubleStream inBinade(int exponent) {
        boolean isCentral = exponent >= -10 && exponent < 7;
        boolean isNear = exponent >= -30 && exponent < 12;
        int count = isCentral ? 128 : isNear ? 16 : 1;
        return DoubleStream.concat(
                        DoubleStream.of(1),
                        IntStream.range(0, count).mapToDouble(at -> 1 + (at + random.nextDouble()) / count))
                .map(fraction -> Math.scalb(fraction, exponent));
    }

    /** Logarithms and inverse functions have a zero or a pole at 1, or at an end of their range. */
    private DoubleStream near(double point) {
        return IntStream.rangeClosed(1, maker.format.bits() + 1)
                .mapToDouble(bits -> Math.scalb(1 + random.nextDouble(), -bits - 1))
                .flatMap(share -> DoubleStream.of(point * (1 - share), point * (1 + share), point));
    }

    private DoubleStream across(InputRange range) {
        double width = range.most() - range.least();
        return IntStream.range(0, IN_A_STATED_RANGE)
                .mapToDouble(at -> range.least() + width * (at + random.nextDouble()) / IN_A_STATED_RANGE);
    }
}
