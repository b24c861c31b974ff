package dev.gemmguard.scoreboard;

import dev.gemmguard.operation.internal.Dims;
import dev.gemmguard.operation.internal.Stacked;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntFunction;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Kinds of operands, as people's data really is. Each draws A and B for any shape from a seeded generator. */
record Data(String name, Draw draw) {
    interface Draw {
        List<Dense> operands(Dims shape, Random random);
    }

    /** A value, given its line (a row of A or a column of B) and its position along k. */
    private interface Cell {
        double at(int line, int p);
    }

    private interface Side {
        Cell cells(int lines, int k, Random random);
    }

    private static Data of(String name, Side a, Side b) {
        return new Data(
                name,
                (shape, random) -> List.of(
                        lines(a, shape.m(), shape.k(), random),
                        lines(b, shape.n(), shape.k(), random).transposed()));
    }

    private static Data of(String name, Side both) {
        return of(name, both, both);
    }

    private static Dense lines(Side side, int lines, int k, Random random) {
        return Dense.generate(lines, k, true, side.cells(lines, k, random)::at);
    }

    private static Side each(ToDoubleFunction<Random> value) {
        return (lines, k, random) -> (line, p) -> value.applyAsDouble(random);
    }

    private static Side mapped(Side side, DoubleUnaryOperator change) {
        return (lines, k, random) -> {
            Cell cells = side.cells(lines, k, random);
            return (line, p) -> change.applyAsDouble(cells.at(line, p));
        };
    }

    /** Each line is drawn whole, and then changed. */
    private static Side byLine(Side side, UnaryOperator<double[]> change) {
        return (lines, k, random) -> {
            Dense drawn = lines(side, lines, k, random);
            double[][] all = IntStream.range(0, lines)
                    .mapToObj(line -> change.apply(drawn.row(line)))
                    .toArray(double[][]::new);
            return (line, p) -> all[line][p];
        };
    }

    private static Side scaled(Side side, boolean byLine, ToDoubleFunction<Random> scale) {
        return (lines, k, random) -> {
            double[] scales = DoubleStream.generate(() -> scale.applyAsDouble(random))
                    .limit(byLine ? lines : k)
                    .toArray();
            Cell cells = side.cells(lines, k, random);
            return (line, p) -> scales[byLine ? line : p] * cells.at(line, p);
        };
    }

    /** Rows of a k by k transform, from the first or from a random one. */
    private static Side transform(IntFunction<Cell> ofSize) {
        return (lines, k, random) -> {
            int first = random.nextBoolean() ? 0 : random.nextInt(k);
            Cell cells = ofSize.apply(k);
            return (line, p) -> cells.at((first + line) % k, p);
        };
    }

    private static Data seeded(String kind) {
        return new Data(kind, (shape, random) -> new Stacked(1, shape, false).draw(kind, random.nextInt(), true));
    }

    private static double[] normalised(double[] line, double by) {
        return DoubleStream.of(line).map(value -> by == 0 ? 0 : value / by).toArray();
    }

    private static double[] running(double[] line) {
        Arrays.parallelPrefix(line, Double::sum);
        return line;
    }

    private static final Side NORMAL = each(Random::nextGaussian);
    private static final Side UNIFORM = each(Random::nextDouble);
    private static final Side ONE_TO_TWO = each(random -> 1 + random.nextDouble());
    private static final Side SMOOTH = (lines, k, random) -> {
        double[] phases = random.doubles(lines).toArray();
        return (line, p) -> 2 + Math.sin(6 * phases[line] + 3.0 * p / k);
    };
    private static final Side CONSTANT = (lines, k, random) -> {
        double value = 0.05 + 0.9 * random.nextDouble();
        return (line, p) -> value;
    };
    private static final Side SOFTMAX = byLine(
            mapped(NORMAL, value -> Math.exp(3 * value)),
            line -> normalised(line, DoubleStream.of(line).sum()));

    /** What the error model and the fingerprint were developed against. */
    static final List<Data> DEVELOPMENT = List.of(
            seeded("normal"),
            seeded("positive"),
            seeded("wide-range"),
            seeded("cancelling"),
            seeded("relu"),
            of("constant", CONSTANT),
            of("sorted", byLine(NORMAL, line -> DoubleStream.of(line).sorted().toArray())),
            of(
                    "sorted-positive",
                    byLine(UNIFORM, line -> DoubleStream.of(line).sorted().toArray()),
                    ONE_TO_TWO),
            of("tiny", mapped(NORMAL, value -> value * 1e-6), NORMAL),
            of("subnormal-products", mapped(NORMAL, value -> value * 0x1p-67)),
            of("zero", each(random -> 0), NORMAL),
            of("offset", mapped(NORMAL, value -> 3 + value / 8)),
            of("few-values", mapped(NORMAL, value -> 0.37 * Math.rint(value))),
            of("integers", mapped(NORMAL, value -> Math.rint(3 * value))),
            of("ones", UNIFORM, each(random -> 1)),
            of("mean", (lines, k, random) -> (line, p) -> 1.0 / k, mapped(UNIFORM, value -> value + 3)),
            of(
                    "alternating",
                    ONE_TO_TWO,
                    (lines, k, random) -> (line, p) -> (1 + random.nextDouble()) * (p % 2 == 0 ? 1 : -1)),
            of("hadamard", transform(k -> (row, p) -> Integer.bitCount(row & p) % 2 == 0 ? 1 : -1), ONE_TO_TWO),
            of("fourier", transform(k -> (row, p) -> Math.cos(2 * Math.PI * row * p / k)), ONE_TO_TWO),
            of(
                    "haar",
                    transform(k -> (row, p) -> {
                        int level = Integer.highestOneBit(Math.max(1, row));
                        double at = (double) p * level / k - (row - level);
                        return row == 0
                                ? 1 / Math.sqrt(k)
                                : at < 0 || at >= 1 ? 0 : Math.sqrt((double) level / k) * (at < 0.5 ? 1 : -1);
                    }),
                    SMOOTH),
            of("finite-difference", transform(k -> (row, p) -> row == p ? -2 : Math.abs(row - p) == 1 ? 1 : 0), SMOOTH),
            of("softmax", SOFTMAX, NORMAL),
            of(
                    "outlier-channels",
                    scaled(NORMAL, false, random -> random.nextInt(64) == 0 ? 50 : 1),
                    mapped(NORMAL, value -> 0.02 * value)),
            of("bf16-weights", NORMAL, mapped(NORMAL, FloatFormat.BF16::round)),
            of("fp16-values", mapped(UNIFORM, FloatFormat.FP16::round)),
            of(
                    "dequantised",
                    NORMAL,
                    scaled(mapped(NORMAL, value -> Math.rint(3 * value)), true, random -> 0.01 * random.nextDouble())),
            of("sparse", each(random -> random.nextInt(50) == 0 ? random.nextGaussian() : 0)),
            of(
                    "one-hot",
                    (lines, k, random) -> {
                        int[] hot = random.ints(lines, 0, k).toArray();
                        return (line, p) -> p == hot[line] ? 1 : 0;
                    },
                    NORMAL),
            of("rank-one", scaled(scaled(each(random -> 1), true, Random::nextDouble), false, Random::nextDouble)),
            of("log-normal", mapped(NORMAL, Math::exp)),
            of(
                    "near-identity",
                    (lines, k, random) -> (line, p) -> (line % k == p ? 1 : 0) + 1e-5 * random.nextGaussian()),
            of("pixels", each(random -> random.nextInt(256) / 255.0), NORMAL),
            of(
                    "large-first",
                    (lines, k, random) -> (line, p) -> p == 0 ? 128 : 1 + random.nextDouble(),
                    (lines, k, random) -> (line, p) -> p == 0 ? 64 : 1),
            of("decaying", (lines, k, random) -> (line, p) -> Math.pow(0.9, p) * random.nextDouble(), UNIFORM));

    static final List<Data> HELD_OUT = List.of();
}
