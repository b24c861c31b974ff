package dev.gemmguard.scoreboard;

import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.operation.internal.product.Stacked;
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

    private static double difference(double first, double second) {
        return first - second;
    }

    private static double[] normalised(double[] line, double by) {
        return DoubleStream.of(line).map(value -> by == 0 ? 0 : value / by).toArray();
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
            of("decaying", (lines, k, random) -> (line, p) -> Math.pow(0.9, p) * random.nextDouble(), UNIFORM),
            of("laplace", each(random -> difference(random.nextExponential(), random.nextExponential()))),
            of("student-t", each(random -> random.nextGaussian() / Math.sqrt(random.nextExponential() + 1e-3)), NORMAL),
            of("exponential", each(Random::nextExponential)),
            of("pareto", each(random -> Math.pow(1 - random.nextDouble(), -0.6)), UNIFORM),
            of("bimodal", each(random -> (random.nextBoolean() ? 2 : -2) + 0.1 * random.nextGaussian())),
            of("signs", each(random -> random.nextBoolean() ? 1 : -1), NORMAL),
            of("ternary-weights", NORMAL, each(random -> 0.043 * (random.nextInt(3) - 1))),
            of("dropout", each(random -> random.nextInt(10) == 0 ? 0 : random.nextGaussian() / 0.9), NORMAL),
            of("silu", mapped(NORMAL, value -> value / (1 + Math.exp(-value))), mapped(NORMAL, value -> 0.03 * value)),
            of("saturated-tanh", mapped(NORMAL, value -> Math.tanh(4 * value)), NORMAL),
            of("sigmoid", mapped(NORMAL, value -> 1 / (1 + Math.exp(-2 * value)))),
            of("clipped", mapped(NORMAL, value -> Math.max(0, Math.min(6, 4 * value))), NORMAL),
            of(
                    "unit-vectors",
                    byLine(
                            NORMAL,
                            line -> normalised(
                                    line,
                                    Math.sqrt(DoubleStream.of(line)
                                            .map(value -> value * value)
                                            .sum())))),
            of(
                    "centred",
                    byLine(UNIFORM, line -> {
                        double mean = DoubleStream.of(line).average().orElse(0);
                        return DoubleStream.of(line).map(value -> value - mean).toArray();
                    }),
                    mapped(NORMAL, value -> 1 + 0.2 * value)),
            of(
                    "random-walk",
                    byLine(NORMAL, line -> {
                        Arrays.parallelPrefix(line, Double::sum);
                        return line;
                    }),
                    NORMAL),
            of(
                    "stochastic-rows",
                    byLine(
                            UNIFORM,
                            line -> normalised(line, DoubleStream.of(line).sum())),
                    UNIFORM),
            of("prices", each(random -> random.nextInt(20_000) / 100.0), each(random -> random.nextInt(3))),
            of("ratings", each(random -> random.nextInt(8) == 0 ? 1 + random.nextInt(9) / 2.0 : 0), NORMAL),
            of(
                    "audio",
                    each(random -> Math.rint(3000 * random.nextGaussian()) / 32768),
                    (lines, k, random) -> (line, p) -> Math.sin(Math.PI * (p + 0.5) / k) * Math.cos(0.11 * line * p)),
            of(
                    "position-codes",
                    (lines, k, random) -> (line, p) ->
                            Math.sin((line + 1) * Math.pow(1e-4, (double) (p - p % 2) / k) + p % 2 * Math.PI / 2),
                    NORMAL),
            of("hilbert", (lines, k, random) -> (line, p) -> 1.0 / (line + p + 1), UNIFORM),
            of("powers", (lines, k, random) -> (line, p) -> Math.pow((p + 1.0) / k, line % 8), NORMAL),
            of(
                    "chebyshev",
                    transform(k -> (row, p) -> Math.cos(row * Math.PI * (p + 0.5) / k)),
                    mapped(SMOOTH, Math::sqrt)),
            of(
                    "radial-kernel",
                    (lines, k, random) ->
                            (line, p) -> Math.exp(-30 * Math.pow((double) line / lines - (double) p / k, 2)),
                    NORMAL),
            of(
                    "triangular",
                    (lines, k, random) -> (line, p) -> (long) p * lines <= (long) line * k ? random.nextGaussian() : 0),
            of("blocks", (lines, k, random) -> (line, p) -> p / 16 % 4 == line % 4 ? random.nextDouble() : 0, NORMAL),
            of(
                    "two-of-four",
                    NORMAL,
                    (lines, k, random) -> (line, p) -> (p + line) % 4 < 2 ? 0.05 * random.nextGaussian() : 0),
            of("padded", (lines, k, random) -> (line, p) -> p > k / (1 + line % 5) ? 0 : random.nextGaussian(), NORMAL),
            of(
                    "gradients",
                    scaled(mapped(NORMAL, value -> 1e-3 * value), true, random -> Math.exp(2 * random.nextGaussian())),
                    mapped(NORMAL, Math::abs)),
            of(
                    "powers-of-two",
                    each(random -> Math.scalb(random.nextBoolean() ? 1.0 : -1.0, -random.nextInt(8))),
                    UNIFORM),
            of("fp8-weights", NORMAL, mapped(NORMAL, value -> 0.0137 * FloatFormat.E4M3.round(16 * value))),
            of("kelvin", mapped(NORMAL, value -> 288 + 5 * value), mapped(NORMAL, value -> value / 100)));

    /** Kinds that nothing was tuned on. One that leads to a change of the model moves to the list above. */
    static final List<Data> HELD_OUT = List.of(
            of("logistic", each(random -> Math.log(1 / (1e-9 + random.nextDouble() * (1 - 2e-9)) - 1) / 2)),
            of("gumbel", each(random -> -Math.log(1e-9 + random.nextExponential())), NORMAL),
            of("rayleigh", each(random -> Math.sqrt(random.nextExponential()))),
            of("arcsine", each(random -> Math.cos(Math.PI * random.nextDouble())), UNIFORM),
            of("counts", each(random -> Math.floor(2 * random.nextExponential())), mapped(NORMAL, value -> value / 7)),
            of(
                    "tf-idf",
                    scaled(
                            each(random -> random.nextInt(20) == 0 ? 1 + random.nextInt(4) : 0),
                            false,
                            random -> 0.3 + random.nextExponential())),
            of("leaky", mapped(NORMAL, value -> value > 0 ? value : 0.01 * value), mapped(NORMAL, value -> value / 20)),
            of("softplus", mapped(NORMAL, value -> Math.log1p(Math.exp(value))), mapped(UNIFORM, value -> value - 0.5)),
            of("squared-relu", mapped(NORMAL, value -> value > 0 ? value * value : 0), NORMAL),
            of("log-probabilities", each(random -> -3 - random.nextExponential()), UNIFORM),
            of("autoregressive", byLine(NORMAL, line -> {
                Arrays.setAll(line, p -> 0.3 * line[p]);
                IntStream.range(1, line.length).forEach(p -> line[p] += 0.95 * line[p - 1]);
                return line;
            })),
            of(
                    "seasonal",
                    (lines, k, random) ->
                            (line, p) -> 1 + Math.sin(p * Math.PI / 12 + line) + 0.1 * random.nextGaussian(),
                    NORMAL),
            of("chirps", (lines, k, random) -> (line, p) -> Math.sin((line + 1.3) * p * p / (7.0 * k) + 0.2), UNIFORM),
            of("sawtooth", (lines, k, random) -> (line, p) -> (p + 3 * line) % 37 / 18.3 - 1, NORMAL),
            of(
                    "sinc",
                    (lines, k, random) ->
                            (line, p) -> Math.sin(0.7 * (p - k / 2.0 + line + 0.3)) / (p - k / 2.0 + line + 0.3),
                    NORMAL),
            of(
                    "steps",
                    (lines, k, random) -> {
                        double[] levels = random.doubles(8L * lines).toArray();
                        return (line, p) -> levels[8 * line + 8 * p / k] - 0.4;
                    },
                    NORMAL),
            of("clusters", (lines, k, random) -> {
                double[] centres = random.doubles(3L * k).toArray();
                return (line, p) -> centres[line % 3 * k + p] - 0.5 + 0.05 * random.nextGaussian();
            }),
            of("spikes", each(random -> 0.01 * random.nextGaussian() + (random.nextInt(40) == 0 ? 3 : 0)), NORMAL),
            of(
                    "top-k",
                    each(random -> {
                        double value = random.nextGaussian();
                        return Math.abs(value) > 1.6 ? value : 0;
                    }),
                    UNIFORM),
            of(
                    "percentages",
                    each(random -> random.nextInt(1001) / 1000.0),
                    each(random -> random.nextInt(101) / 100.0)),
            of(
                    "normalised-pixels",
                    each(random -> (random.nextInt(256) / 255.0 - 0.485) / 0.229),
                    mapped(NORMAL, value -> value / 9)),
            of(
                    "descending",
                    byLine(
                            each(Random::nextExponential),
                            line -> DoubleStream.of(line)
                                    .map(value -> -value)
                                    .sorted()
                                    .map(value -> -value)
                                    .toArray()),
                    NORMAL),
            of("spectrum", (lines, k, random) -> (line, p) -> random.nextGaussian() / Math.sqrt(1.0 + p)),
            of(
                    "returns",
                    scaled(
                            mapped(NORMAL, value -> 0.01 * value + 0.0005),
                            false,
                            random -> 0.5 + random.nextExponential())),
            of("kinship", each(random -> random.nextInt(3) - 0.83), each(random -> random.nextInt(3) - 1.21)));
}
