package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes a stretch of one input's values zero or one, or leaves them fewer digits. */
record RounderValues(int input, int size, int from, int to, Change change, FloatFormat format)
        implements Simplification {
    /** An input is split into stretches this many times at most, and so into 16. */
    private static final int HALVINGS = 4;

    /** The boldest first. */
    enum Change {
        ZERO(0),
        ONE(0),
        ONE_DIGIT(1),
        TWO_DIGITS(2),
        THREE_DIGITS(3),
        FIVE_DIGITS(5);

        final int digits;

        Change(int digits) {
            this.digits = digits;
        }
    }

    /** Whole inputs first, and then ever shorter stretches of the values that are not zero yet. */
    static Stream<Simplification> all(Attempt failure, List<FloatFormat> formats, List<Boolean> isWhole) {
        return IntStream.rangeClosed(0, HALVINGS)
                .boxed()
                .flatMap(halvings -> IntStream.range(0, formats.size())
                        .boxed()
                        .flatMap(input -> of(failure, input, 1 << halvings, formats.get(input), isWhole.get(input))));
    }

    private static Stream<Simplification> of(
            Attempt failure, int input, int parts, FloatFormat format, boolean isWhole) {
        Dense values = failure.inputs().get(input).values();
        int[] places = IntStream.range(0, values.size())
                .filter(at -> Double.compare(values.at(at), 0) != 0)
                .toArray();
        int stretch = Parallel.ceilDiv(places.length, parts);
        List<Simplification> steps = new ArrayList<>();
        for (int first = 0; first < places.length; first += stretch) {
            int end = places[Math.min(places.length, first + stretch) - 1] + 1;
            for (Change change : isWhole ? List.of(Change.ZERO) : List.of(Change.values())) {
                steps.add(new RounderValues(input, values.size(), places[first], end, change, format));
            }
        }
        return steps.stream();
    }

    /** The same inputs, if none of the values gets simpler. */
    @Override
    public List<Shaped> of(Attempt failure) {
        Shaped before = failure.inputs().get(input);
        double[] values = before.values().toDoubles();
        boolean isChanged = false;
        for (int at = from; at < to; at++) {
            double simpler = simpler(values[at], before.values().isWide());
            isChanged |= Double.compare(simpler, values[at]) != 0;
            values[at] = simpler;
        }
        List<Shaped> inputs = new ArrayList<>(failure.inputs());
        if (isChanged) {
            inputs.set(
                    input,
                    Shaped.of(
                            before.sizes(),
                            Dense.wrap(1, size, values).stored(before.values().isWide())));
        }
        return inputs;
    }

    private double simpler(double value, boolean isWide) {
        if (change == Change.ZERO || change == Change.ONE) {
            return change == Change.ZERO || value == 0 ? 0 : 1;
        }
        double rounded = format.round(Double.parseDouble(Text.digits(value, change.digits)));
        boolean isShorter = Double.isFinite(rounded)
                && Literals.shortest(rounded, isWide).length()
                        < Literals.shortest(value, isWide).length();
        return isShorter ? rounded : value;
    }
}
