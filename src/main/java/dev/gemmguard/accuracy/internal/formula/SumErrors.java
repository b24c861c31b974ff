package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.HonestSums;
import dev.gemmguard.accuracy.internal.model.Residual;
import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Matrices;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.formula.internal.Step;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** What adding costs in a formula's sums and products: the products' error model, and replays where that is not enough. */
final class SumErrors {
    /** The terms that one thorough evaluation replays in all. Beyond it, a sample of each step's sums speaks for the rest. */
    private static final int REPLAYED_TERMS = 1 << 20;

    /** Emulated tensor cores are this much slower than float32. */
    private static final int SLOWER_ON_CORES = 8;

    private static final int FEWEST_REPLAYS = 8;

    /** How a sum of equal terms drifts depends on their last bits, which change if a kernel scales them first. */
    private static final double[] FACTORS = {1.1, 1.37, 1.83};

    final Recipe mode;
    final boolean truncation;
    final Products products;

    /** The terms of the formula's longest sum. */
    final int longest;

    private final Recipe plain;
    private final double perStep;
    private final int termsPerStep;

    SumErrors(Recipe mode, boolean truncation, Products products, List<Node> steps) {
        if (!mode.ofFormulas().equals(mode)) {
            throw new GemmGuardException(
                    mode + " is a mode for one layer; a formula states its own integers and algorithm");
        }
        this.mode = mode;
        this.truncation = truncation;
        this.products = products;
        longest = steps.stream().mapToInt(Graph::terms).reduce(1, Math::max);
        plain = mode.isWide() ? Presets.FP64 : Presets.FP32;
        perStep = new ErrorModel(plain, 1, false, mode.isWide(), 1)
                .noise(1, 0, 0, 0)
                .sums();
        termsPerStep = (int) (REPLAYED_TERMS
                / Math.max(
                        1, steps.stream().filter(node -> Graph.terms(node) > 0).count()));
    }

    void addErrors(Step step, List<StepValues> args, StepDraws stepDraws, boolean replays) {
        Op op = step.node.op;
        double[] sizes = op instanceof Op.Product
                ? ofProduct(step, args, stepDraws, replays)
                : op instanceof Op.Sum sum
                        ? ofSum(step, sum.isMean() ? Graph.terms(step.node) : 1, replays)
                        : op instanceof Op.RunningSum ? ofRunningSum(step, replays) : ofScatter(step);
        stepDraws.relative(sizes, ErrorModel.ROUNDING * mode.storage().unitRoundoff(), mode.storage());
        stepDraws.scatter(sizes, mode.storage().bits());
    }

    private double typical(double steps, double sum, double squares) {
        return Math.sqrt(perStep * steps * (sum * sum + squares));
    }

    /** A kernel may start a product's sum from the bias that is added to it, so that every step rounds at the size of that. */
    void startingFromAddend(Step addition, double[] sizes) {
        for (int arg = 0; arg < 2; arg++) {
            Node source = addition.node.args.get(arg);
            while (source.op.keepsValues() || source.op instanceof Op.View) {
                source = source.args.get(0);
            }
            if (source.op instanceof Op.Product && !source.isWhole) {
                double share = typical(Graph.terms(source), 1, 1);
                double[] addend = addition.spread(1 - arg);
                Arrays.setAll(sizes, at -> Double.isFinite(addend[at]) ? share * Math.abs(addend[at]) : 0);
            }
        }
    }

    private double[] ofSum(Step step, int divisor, boolean replays) {
        double[] terms = step.args.get(0).asDoubles();
        int k = Graph.terms(step.node);
        double[] sizes = new double[step.node.count()];
        for (int row = 0; row < sizes.length; row++) {
            double squares = 0;
            int steps = 0;
            for (int at = row * k; at < (row + 1) * k; at++) {
                squares += terms[at] * terms[at];
                // Adding zero is exact.
                steps += terms[at] != 0 ? 1 : 0;
            }
            sizes[row] = typical(steps, step.result.at(row) * divisor, squares) / divisor;
        }
        if (replays && k > 0) {
            widen(sizes, termsPerStep / k, row -> replay(Arrays.copyOfRange(terms, row * k, (row + 1) * k)) / divisor);
        }
        return sizes;
    }

    private double replay(double[] terms) {
        double[] stored = DoubleStream.of(terms).map(mode.storage()::round).toArray();
        double[] ones = new double[terms.length];
        Arrays.fill(ones, 1);
        return Math.max(
                allowance(plain, stored, ones),
                DoubleStream.of(drifts(terms)).max().orElse(0));
    }

    private static double allowance(Recipe recipe, double[] x, double[] y) {
        return new HonestSums(recipe, 1, false)
                .of(x, y).stream()
                        .mapToDouble(HonestSums.Trace::allowance)
                        .max()
                        .orElse(0);
    }

    /** After each term, the largest error so far of plain loops over the terms, scaled in a few ways. */
    private double[] drifts(double[] terms) {
        FloatFormat format = mode.storage();
        double[] drifts = new double[terms.length];
        for (double factor : DoubleStream.concat(DoubleStream.of(1, 1.0 / terms.length), DoubleStream.of(FACTORS))
                .toArray()) {
            double sum = 0;
            double error = 0;
            for (int at = 0; at < terms.length; at++) {
                double term = format.round(terms[at] * factor);
                double next = format.round(sum + term);
                error += (next - sum) - term;
                sum = next;
                drifts[at] = Math.max(Math.max(drifts[at], at == 0 ? 0 : drifts[at - 1]), Math.abs(error) / factor);
            }
        }
        return drifts;
    }

    /** Raises the replayed elements to what their replays met, and the others as far as those were raised on average. */
    private static void widen(double[] sizes, int most, IntToDoubleFunction replay) {
        int[] chosen = Spread.indices(sizes.length, Math.max(FEWEST_REPLAYS, most));
        double[] met = IntStream.of(chosen)
                .parallel()
                .mapToDouble(at -> {
                    double found = replay.applyAsDouble(at);
                    return found > sizes[at] ? found : sizes[at];
                })
                .toArray();
        double factor = Math.sqrt(IntStream.range(0, chosen.length)
                .mapToDouble(slot -> Math.pow(met[slot] / sizes[chosen[slot]], 2))
                .filter(Double::isFinite)
                .average()
                .orElse(1));
        RowMap.scale(sizes, factor);
        IntStream.range(0, chosen.length).forEach(slot -> sizes[chosen[slot]] = met[slot]);
    }

    private double[] ofRunningSum(Step step, boolean replays) {
        double[] terms = step.args.get(0).asDoubles();
        int k = step.node.length();
        double[] sizes = new double[terms.length];
        for (int start = 0; start < terms.length; start += k) {
            double[] drifts = replays ? drifts(Arrays.copyOfRange(terms, start, start + k)) : new double[k];
            double partialSums = 0;
            for (int at = 0; at < k; at++) {
                partialSums += Math.pow(step.result.at(start + at), 2) + Math.pow(terms[start + at], 2);
                sizes[start + at] =
                        Math.max(drifts[at], HonestSums.CHAIN * mode.storage().unitRoundoff() * Math.sqrt(partialSums));
            }
        }
        return sizes;
    }

    private double[] ofScatter(Step step) {
        double[] terms = step.args.get(0).asDoubles();
        double[][] totals = new double[2][step.node.count()];
        step.link(0)
                .push(
                        new double[][] {
                            DoubleStream.of(terms)
                                    .map(term -> term != 0 ? 1 : 0)
                                    .toArray(),
                            DoubleStream.of(terms).map(term -> term * term).toArray()
                        },
                        totals);
        return IntStream.range(0, step.node.count())
                .mapToDouble(at -> typical(totals[0][at], step.result.at(at), totals[1][at]))
                .toArray();
    }

    private double[] ofProduct(Step step, List<StepValues> args, StepDraws stepDraws, boolean replays) {
        Matrices matrices = step.matrices();
        Dense a = step.args.get(0);
        Dense b = step.args.get(1);
        double[] y = stepDraws.values();
        double[] squares = matrices.times(a, b, products.squares(RowMap.NONE, RowMap.NONE));
        Recipe inside = mode.withOutput(mode.storage());
        ErrorModel model = new ErrorModel(inside, Math.max(1, matrices.k), truncation, mode.isWide(), 1);
        double[] sizes = new double[y.length];
        // Underflow loses no more than the products themselves.
        Arrays.setAll(
                sizes,
                at -> Math.sqrt(
                        model.noise(y[at], squares[at], 0, 0).sums() + Math.min(model.underflowOfSums(), squares[at])));
        if (replays && matrices.k > 0) {
            widen(
                    sizes,
                    termsPerStep / matrices.k / (mode.usesTensorCores() ? SLOWER_ON_CORES : 1),
                    at -> allowance(
                            inside,
                            mode.a().high().keep(matrices.line(a, 0, at), mode.rounding()),
                            mode.b().high().keep(matrices.line(b, 1, at), mode.rounding())));
        }
        IntStream.range(0, 2)
                .filter(arg -> args.get(arg).isExact())
                .forEach(arg -> addRounding(step, arg, sizes, replays));
        if (!model.isUnbiased()) {
            // The sum of magnitudes is seldom under half of this bound on it.
            stepDraws.lean(IntStream.range(0, y.length)
                    .mapToDouble(at -> model.drift(
                            y[at],
                            squares[at],
                            model.usualInputVariance(squares[at]),
                            Math.min(1, 2 * Math.abs(y[at]) / Math.sqrt(matrices.k * squares[at]))))
                    .map(drift -> Double.isFinite(drift) ? drift : 0)
                    .toArray());
        }
        return sizes;
    }

    /** What rounding an exact operand costs: typically, and in a replay really. */
    private void addRounding(Step step, int arg, double[] sizes, boolean replays) {
        Input input = mode.input(arg == 0);
        Residual residual = new Residual(input, truncation);
        Dense a = step.args.get(0);
        Dense b = step.args.get(1);
        if (!residual.changes(step.args.get(arg))) {
            return;
        }
        RowMap lost = residual::replace;
        double[] variances = step.matrices()
                .times(a, b, products.squares(arg == 0 ? lost : RowMap.NONE, arg == 0 ? RowMap.NONE : lost));
        if (replays) {
            Dense losses = step.args.get(arg).map(true, value -> input.keep(value, mode.rounding()) - value);
            double[] met = step.matrices().times(arg == 0 ? losses : a, arg == 0 ? b : losses);
            Arrays.setAll(
                    variances,
                    at -> Double.isFinite(met[at]) ? Math.max(variances[at], met[at] * met[at]) : variances[at]);
        }
        Arrays.setAll(sizes, at -> Math.sqrt(sizes[at] * sizes[at] + variances[at]));
    }
}
