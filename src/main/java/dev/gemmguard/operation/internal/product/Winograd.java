package dev.gemmguard.operation.internal.product;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;

/** A convolution cut into Winograd's tiles. Patches and their transforms are flat, row by row. */
public final class Winograd {
    private static final int LARGEST_TILE = 6;

    /** A weight's gradient has few outputs and a kernel as large as an image, which cuDNN cuts into pieces of this length. */
    private static final int PIECE = 4;

    /** Where a transform's values are rounded. */
    public enum Passes {
        NOWHERE,
        AT_THE_END,
        ROWS_FIRST,
        COLUMNS_FIRST
    }

    /** One tile of one image in one group. */
    public record Tile(int group, int image, int row, int column) {}

    private final ConvGeometry conv;
    private final ToomCook down;
    private final ToomCook across;

    private Winograd(ConvGeometry conv, ToomCook down, ToomCook across) {
        this.conv = conv;
        this.down = down;
        this.across = across;
    }

    /** Every size of tile that can apply, the smallest first. There is none with a stride, a dilation or a single tap. */
    public static List<Winograd> of(Computation operation) {
        List<Winograd> all = new ArrayList<>();
        for (int size = 2; size <= LARGEST_TILE && operation instanceof ConvGeometry conv; size++) {
            Optional<ToomCook> down = along(conv.y(), size);
            Optional<ToomCook> across = along(conv.x(), size);
            if (down.isPresent() && across.isPresent() && down.get().outputs * across.get().outputs > 1) {
                all.add(new Winograd(conv, down.get(), across.get()));
            }
        }
        return all;
    }

    private static Optional<ToomCook> along(ConvGeometry.Axis axis, int size) {
        if (axis.stride() > 1 || axis.dilation() > 1) {
            return Optional.empty();
        }
        if (axis.kernel() == 1 || axis.outputs() == 1) {
            return Optional.of(new ToomCook(1, 1));
        }
        int taps = axis.kernel() >= ToomCook.MOST_POINTS && axis.outputs() == size ? PIECE : axis.kernel();
        return size + taps - 1 <= ToomCook.MOST_POINTS ? Optional.of(new ToomCook(size, taps)) : Optional.empty();
    }

    /** The outputs of a tile, along its longer side. */
    public int size() {
        return Math.max(down.outputs, across.outputs);
    }

    public int points() {
        return down.points * across.points;
    }

    /** The length of the sum at each point: one term for each channel and piece of the kernel. */
    public int terms() {
        return conv.channels() / conv.groups() * pieces(conv.y(), down) * pieces(conv.x(), across);
    }

    private static int pieces(ConvGeometry.Axis axis, ToomCook transform) {
        return Parallel.ceilDiv(axis.kernel(), transform.taps);
    }

    public Tile tileOf(int group, int pixel) {
        int width = conv.x().outputs();
        int height = conv.y().outputs();
        return new Tile(
                group, pixel / (width * height), pixel / width % height / down.outputs, pixel % width / across.outputs);
    }

    /** A pixel's place among its tile's outputs. */
    public int placeOf(int pixel) {
        int width = conv.x().outputs();
        return pixel / width % conv.y().outputs() % down.outputs * across.outputs + pixel % width % across.outputs;
    }

    /** Along how many axes a place is the tile's first or last. */
    public int edgesAt(int place) {
        return (isEdge(place / across.outputs, down) ? 1 : 0) + (isEdge(place % across.outputs, across) ? 1 : 0);
    }

    private static boolean isEdge(int output, ToomCook transform) {
        return transform.outputs > 1 && (output == 0 || output == transform.outputs - 1);
    }

    /** The input values behind one term of a tile. */
    public double[] patch(Dense input, Tile tile, int term) {
        int[] from = origin(term);
        double[] patch = new double[points()];
        Arrays.setAll(patch, at -> {
            int index = conv.indexInInput(
                    tile.group(),
                    tile.image(),
                    from[0],
                    conv.y().source(tile.row() * down.outputs + from[1], at / across.points),
                    conv.x().source(tile.column() * across.outputs + from[2], at % across.points));
            return index < 0 ? 0 : input.at(index);
        });
        return patch;
    }

    public double[] kernel(Dense weights, int group, int filter, int term) {
        int[] from = origin(term);
        double[] kernel = new double[down.taps * across.taps];
        Arrays.setAll(kernel, at -> {
            int row = from[1] + at / across.taps;
            int column = from[2] + at % across.taps;
            return row < conv.y().kernel() && column < conv.x().kernel()
                    ? weights.at(conv.indexInB(group, conv.tap(from[0], row, column), filter))
                    : 0;
        });
        return kernel;
    }

    /** A term's channel, and its first tap down and across. */
    private int[] origin(int term) {
        int wide = pieces(conv.x(), across);
        int high = pieces(conv.y(), down);
        return new int[] {term / (wide * high), term / wide % high * down.taps, term % wide * across.taps};
    }

    /** One of the method's three transforms. */
    public final class Transform {
        private final double[][] left;
        private final double[][] right;

        private Transform(double[][] left, double[][] right) {
            this.left = left;
            this.right = right;
        }

        /** The transform of variances. */
        public Transform squared() {
            UnaryOperator<double[][]> square = matrix -> Stream.of(matrix)
                    .map(row -> DoubleStream.of(row).map(value -> value * value).toArray())
                    .toArray(double[][]::new);
            return new Transform(square.apply(left), square.apply(right));
        }

        public double[] of(double[] values) {
            return of(values, Passes.NOWHERE, FloatFormat.FP64);
        }

        public double[] of(double[] values, Passes passes, FloatFormat format) {
            FloatFormat last = passes == Passes.NOWHERE ? FloatFormat.FP64 : format;
            FloatFormat first = passes == Passes.AT_THE_END ? FloatFormat.FP64 : last;
            return passes == Passes.COLUMNS_FIRST
                    ? downwards(sideways(values, first), last)
                    : sideways(downwards(values, first), last);
        }

        private double[] downwards(double[] values, FloatFormat format) {
            int width = values.length / left[0].length;
            double[] sums = new double[left.length * width];
            for (int at = 0; at < sums.length; at++) {
                sums[at] = format.round(dot(left[at / width], values, at % width, width));
            }
            return sums;
        }

        private double[] sideways(double[] values, FloatFormat format) {
            int width = right[0].length;
            double[] sums = new double[values.length / width * right.length];
            for (int at = 0; at < sums.length; at++) {
                sums[at] = format.round(dot(right[at % right.length], values, at / right.length * width, 1));
            }
            return sums;
        }
    }

    private static double dot(double[] factors, double[] values, int first, int stride) {
        double sum = 0;
        for (int p = 0; p < factors.length; p++) {
            sum += factors[p] * values[first + p * stride];
        }
        return sum;
    }

    public Transform ofInput() {
        return new Transform(down.ofInput, across.ofInput);
    }

    public Transform ofWeights() {
        return new Transform(down.ofWeights, across.ofWeights);
    }

    public Transform toOutput() {
        return new Transform(down.toOutput, across.toOutput);
    }
}
