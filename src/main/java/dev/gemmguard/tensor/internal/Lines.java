package dev.gemmguard.tensor.internal;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.precision.internal.Span;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rows of A or the columns of B, and what a mode's input leaves of each. */
public final class Lines {
    private final Dense matrix;
    private final boolean areRows;
    private final Dense tensor;
    private final Supplier<Span> ofTensor;
    private final Map<List<Integer>, Span[]> ofBands = new ConcurrentHashMap<>();

    /** A line as a kernel multiplies it: each code less its zero point, and each code's multiplier. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    public record Coded(double[] codes, double[] scales) {
        public double[] values() {
            double[] values = new double[codes.length];
            Arrays.setAll(values, at -> codes[at] * scales[at]);
            return values;
        }
    }

    /** The tensor is the whole operand that the matrix is taken from. */
    public Lines(Dense matrix, boolean areRows, Dense tensor) {
        this.matrix = matrix;
        this.areRows = areRows;
        this.tensor = tensor;
        ofTensor = Suppliers.memoize(() -> IntStream.range(0, tensor.rows())
                .mapToObj(row -> Span.of(tensor.row(row), 0, tensor.columns()))
                .reduce(Span.EMPTY, Span::join));
    }

    public Lines(Dense matrix, boolean areRows) {
        this(matrix, areRows, matrix);
    }

    private int count() {
        return areRows ? matrix.rows() : matrix.columns();
    }

    public double[] get(int line) {
        return areRows ? matrix.row(line) : matrix.column(line);
    }

    /** Whether the operand came as this input's codes. */
    public boolean arrivesIn(Input input) {
        return tensor instanceof Scaled scaled && scaled.arrivesIn(input);
    }

    /** The values are those of the line, which callers already hold. */
    public double[] keep(int line, double[] values, Input input, Rounding rounding) {
        return arrivesIn(input)
                ? values
                : input.scheme()
                        .map(scheme -> code(line, values, scheme, rounding).values())
                        .orElseGet(() -> input.keep(values, rounding));
    }

    /** All lines as an input leaves them. */
    public Dense keep(Input input, Rounding rounding) {
        return arrivesIn(input)
                ? matrix
                : input.scheme()
                        .<Dense>map(scheme -> quantise(scheme, rounding))
                        .orElseGet(() -> matrix.map(matrix.isWide(), value -> input.keep(value, rounding)));
    }

    public Coded code(int line, double[] values, Scheme scheme, Rounding rounding) {
        List<ScaleRule.Step> steps = steps(line, values, scheme);
        Coded coded = new Coded(new double[values.length], new double[values.length]);
        for (int block = 0, at = 0; at < values.length; block++) {
            ScaleRule.Step step = steps.get(block);
            for (int end = end(at, scheme, values.length); at < end; at++) {
                coded.codes[at] = step.toCode().of((float) values[at], rounding) - step.zero();
                coded.scales[at] = step.multiplier();
            }
        }
        return coded;
    }

    private static int end(int from, Scheme scheme, int length) {
        return (int) Math.min(length, (long) from + scheme.length());
    }

    private List<ScaleRule.Step> steps(int line, double[] values, Scheme scheme) {
        Span[] spans = scheme.lines() == 1
                ? spans(values, scheme)
                : scheme.lines() == Scheme.ALL
                        ? new Span[] {ofTensor.get()}
                        : ofBands.computeIfAbsent(
                                List.of(scheme.lines(), scheme.length(), line / scheme.lines()),
                                unused -> band(line - line % scheme.lines(), scheme));
        return Stream.of(spans).map(span -> scheme.step(span, ofTensor)).toList();
    }

    private static Span[] spans(double[] values, Scheme scheme) {
        Span[] spans = new Span[Parallel.ceilDiv(values.length, scheme.length())];
        Arrays.setAll(
                spans,
                block -> Span.of(values, block * scheme.length(), end(block * scheme.length(), scheme, values.length)));
        return spans;
    }

    private Span[] band(int first, Scheme scheme) {
        Span[] all = spans(get(first), scheme);
        for (int line = first + 1; line < Math.min(count(), first + scheme.lines()); line++) {
            Span[] more = spans(get(line), scheme);
            Arrays.setAll(all, block -> all[block].join(more[block]));
        }
        return all;
    }

    /** The whole matrix in a format, with blocks along the lines. */
    public Scaled quantise(Scheme scheme, Rounding rounding) {
        return quantise(matrix, scheme.lines(), band -> band * scheme.lines(), scheme, rounding);
    }

    /** Some lines, with the scales that they have in the whole matrix. */
    public Scaled quantise(int[] chosen, Scheme scheme, Rounding rounding) {
        return quantise(
                areRows ? matrix.selectRows(chosen) : matrix.selectColumns(chosen),
                1,
                band -> chosen[band],
                scheme,
                rounding);
    }

    private Scaled quantise(Dense part, int perBand, IntUnaryOperator firstLine, Scheme scheme, Rounding rounding) {
        Size block = areRows ? new Size(perBand, scheme.length()) : new Size(scheme.length(), perBand);
        Size grid = Scaling.gridOf(Size.of(part), block);
        List<List<ScaleRule.Step>> bands = IntStream.range(0, areRows ? grid.rows() : grid.columns())
                .parallel()
                .map(firstLine)
                .mapToObj(line -> steps(line, get(line), scheme))
                .toList();
        BiFunction<Integer, Integer, ScaleRule.Step> step = (row, column) ->
                areRows ? bands.get(row).get(column) : bands.get(column).get(row);
        Scaling scaling = Scaling.of(
                        block,
                        Dense.generate(
                                grid.rows(),
                                grid.columns(),
                                false,
                                (row, column) -> step.apply(row, column).scale()))
                .withTensorScale(step.apply(0, 0).tensorScale());
        Code code = scheme.usualRule() == ScaleRule.MINMAX ? scheme.code().unsigned() : scheme.code();
        return new Scaled(
                Dense.generate(
                        part.rows(),
                        part.columns(),
                        false,
                        (row, column) -> step.apply(row / block.rows(), column / block.columns())
                                .toCode()
                                .of((float) part.get(row, column), rounding)),
                code,
                code.min() < 0
                        ? scaling
                        : scaling.withZeros(Dense.generate(
                                grid.rows(),
                                grid.columns(),
                                false,
                                (row, column) -> step.apply(row, column).zero())),
                scheme.family());
    }

    /** A tensor in a format as its own tool makes it, with blocks along the last dimension. */
    public static Scaled quantise(Dense source, Scheme scheme, String label) {
        int bad = source.find(value -> !Float.isFinite((float) value));
        if (bad >= 0) {
            throw new GemmGuardException(label + ": row " + bad / source.columns() + ", column "
                    + bad % source.columns() + " is " + source.at(bad) + ", which no scale brings into range");
        }
        Scaled scaled = new Lines(source, true).quantise(scheme, scheme.usualRounding());
        if (scaled.scaling().scales().find(scale -> !Double.isFinite(scale)) >= 0) {
            throw new GemmGuardException(label + ": its values are too large for the scales of " + scheme);
        }
        return scaled;
    }
}
