package dev.gemmguard.formula.internal;

import dev.gemmguard.internal.RowSums;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Lines;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One node on its arguments' values: its exact result, and how that moves with them. */
public final class Step {
    public final Node node;
    public final List<Dense> args;
    public final Dense result;

    private final Matrices.Multiply multiply;
    private final int[][] sources;
    private final double[][] spread;

    public Step(Node node, List<Dense> args, List<Dense> inputs, Matrices.Multiply multiply) {
        this(
                node,
                args,
                multiply,
                step -> node.op instanceof Op.Input input ? inputs.get(input.index()) : step.compute());
    }

    /** With a result that is known already. */
    public Step(Node node, Map<Node, Dense> values, Matrices.Multiply multiply) {
        this(
                node,
                node.needs().stream().map(arg -> Graph.of(values, arg)).toList(),
                multiply,
                step -> Graph.of(values, node));
    }

    private Step(Node node, List<Dense> args, Matrices.Multiply multiply, Function<Step, Dense> result) {
        this.node = node;
        this.args = args;
        this.multiply = multiply;
        sources = new int[args.size()][];
        spread = new double[args.size()][];
        this.result = result.apply(this);
    }

    /** The same step and result, whose links multiply in another way. */
    public Step multiplyingBy(Matrices.Multiply other) {
        return new Step(node, args, other, step -> result);
    }

    /** The same step on other values. An index that has left its range counts as 0. */
    public static Dense on(Node node, List<Dense> args, List<Dense> inputs, Matrices.Multiply multiply) {
        if (!(node.op instanceof Op.Pick || node.op instanceof Op.Scatter)) {
            return new Step(node, args, inputs, multiply).result;
        }
        int bound = node.op instanceof Op.Pick ? node.args.get(0).count() : node.count();
        Dense indices = args.get(1).map(true, index -> index >= 0 && index < bound ? index : 0);
        return new Step(node, List.of(args.get(0), indices), inputs, multiply).result;
    }

    /** The roots' exact values, from those that are known. */
    public static Map<Node, Dense> evaluate(
            Collection<Node> roots, Map<Node, Dense> known, List<Dense> inputs, Matrices.Multiply multiply) {
        return Graph.evaluate(roots, known, (node, args) -> new Step(node, args, inputs, multiply).result);
    }

    private static Dense flat(double[] values) {
        return Dense.wrap(1, values.length, values);
    }

    private Dense compute() {
        Op op = node.op;
        if (op instanceof Op.Constant constant) {
            return constant.values();
        } else if (op instanceof Op.Weight weight) {
            return weight.values().get();
        } else if (op instanceof Op.Quantised quantised) {
            return quantised(args.get(0), node.length(), quantised.scheme());
        } else if (op.keepsValues()) {
            return args.get(0);
        } else if (op instanceof Op.View || op instanceof Op.Pick || op instanceof Op.Largest) {
            return args.get(0).pick(Objects.requireNonNull(sources(0)));
        } else if (op instanceof Op.Product) {
            return flat(matrices().times(args.get(0), args.get(1)));
        } else if (op instanceof Op.Rounded rounded) {
            return args.get(0).rounded(rounded.format(), rounded.rounding());
        }
        double[] values = new double[node.count()];
        if (op instanceof Op.Apply apply) {
            applyTo(apply.function(), spread(0), spread(args.size() - 1), values);
        } else if (op instanceof Op.Where) {
            double[][] all = {spread(0), spread(1), spread(2)};
            Arrays.setAll(values, at -> all[all[0][at] != 0 ? 1 : 2][at]);
        } else if (op instanceof Op.Rank) {
            rank(args.get(0).asDoubles(), values);
        } else if (op instanceof Op.NarrowSum sum) {
            Arrays.setAll(values, row -> narrowSum(sum, row));
        } else if (op instanceof Op.Sum sum) {
            CompensatedSums.ofRows(args.get(0).asDoubles(), sum.isMean() ? Graph.terms(node) : 1, values);
        } else if (op instanceof Op.RunningSum) {
            CompensatedSums.running(args.get(0).asDoubles(), node.length(), values);
        } else if (op instanceof Op.Scatter) {
            CompensatedSums.scattered(args.get(0).asDoubles(), Indices.given(node, args.get(1), node.count()), values);
        } else if (op instanceof Op.Join) {
            for (int arg = 0; arg < args.size(); arg++) {
                link(arg).push(new double[][] {args.get(arg).asDoubles()}, new double[][] {values});
            }
        }
        return flat(values);
    }

    /** Rows of the given length, as the scheme's usual quantiser leaves them. */
    public static Dense quantised(Dense values, int length, Scheme scheme) {
        Lines lines = new Lines(values.reshaped(values.size() / length, length), true);
        return flat(lines.quantise(scheme, scheme.usualRounding()).toDoubles());
    }

    /** The commonest functions have loops of their own, which vectorise. */
    private static void applyTo(Fn function, double[] a, double[] b, double[] into) {
        if (function == Fn.MULTIPLY) {
            for (int at = 0; at < into.length; at++) {
                into[at] = a[at] * b[at];
            }
        } else if (function == Fn.ADD || function == Fn.SUBTRACT) {
            System.arraycopy(a, 0, into, 0, into.length);
            RowSums.addOne(into, function == Fn.ADD ? 1 : -1, b);
        } else {
            for (int at = 0; at < into.length; at++) {
                into[at] = function.apply(a[at], b[at]);
            }
        }
    }

    private void rank(double[] values, double[] into) {
        int length = node.length();
        for (int start = 0; start < into.length; start += length) {
            int first = start;
            double[] places = IntStream.range(0, length)
                    .boxed()
                    .sorted(Comparator.<Integer>comparingDouble(at -> values[first + at] + 0.0)
                            .reversed())
                    .mapToDouble(at -> at)
                    .toArray();
            System.arraycopy(places, 0, into, start, length);
        }
    }

    private double narrowSum(Op.NarrowSum sum, int row) {
        int length = node.args.get(0).length();
        double[] lanes = new double[sum.lanes()];
        for (int at = 0; at < length; at++) {
            lanes[at % lanes.length] =
                    sum.format().round(lanes[at % lanes.length] + args.get(0).at(row * length + at));
        }
        return RowSums.total(lanes);
    }

    public Matrices matrices() {
        return new Matrices(node, multiply);
    }

    /** For each element of the result, the argument's element that it reads; null where that has the same index. */
    public int @Nullable [] sources(int arg) {
        Node from = node.args.get(arg);
        if (sources[arg] == null) {
            if (node.op instanceof Op.View view) {
                sources[arg] = Indices.of(view, from.sizes, node.sizes);
            } else if (node.op instanceof Op.Pick) {
                sources[arg] = Indices.given(node, args.get(1), from.count());
            } else if (node.op instanceof Op.Largest) {
                sources[arg] = Indices.ofLargest(args.get(0).asDoubles(), from.length());
            } else if (from.count() != node.count()) {
                sources[arg] = Indices.repeating(from.sizes, node.sizes);
            }
        }
        return sources[arg];
    }

    /** An argument's values, broadcast to the result's sizes. */
    public double[] spread(int arg) {
        if (spread[arg] == null) {
            spread[arg] = spread(arg, args.get(arg));
        }
        return spread[arg];
    }

    /** The same for any figure of each of an argument's elements. */
    public double[] spread(int arg, Dense figures) {
        int[] read = sources(arg);
        return (read == null ? figures : figures.pick(read)).asDoubles();
    }

    /** Whether the result follows the argument smoothly. It does not follow an index or a condition. */
    public boolean follows(int arg) {
        Op op = node.op;
        return !(op instanceof Op.Rank
                || op instanceof Op.Doubt
                || (op instanceof Op.Where && arg == 0)
                || ((op instanceof Op.Pick || op instanceof Op.Scatter || op instanceof Op.MayAddIn) && arg == 1));
    }

    /** The derivatives of a function of each element. The array may be an argument's own. */
    public double[] slopes(Fn function, int arg) {
        if (function == Fn.MULTIPLY) {
            return spread(1 - arg);
        }
        double[] a = spread(0);
        double[] b = spread(args.size() - 1);
        double[] y = result.asDoubles();
        Fn.Slope slope = function.slopes.get(arg);
        double[] slopes = new double[y.length];
        for (int at = 0; at < slopes.length; at++) {
            slopes[at] = slope.at(a[at], b[at], y[at]);
        }
        return slopes;
    }

    /** For an argument that the result {@link #follows}. */
    public Link link(int arg) {
        Op op = node.op;
        if (op instanceof Op.Apply apply) {
            return new Link.Gather(sources(arg), apply.function() == Fn.ADD ? null : slopes(apply.function(), arg));
        } else if (op instanceof Op.Where) {
            return new Link.Gather(
                    sources(arg),
                    DoubleStream.of(spread(0))
                            .map(holds -> (holds != 0) == (arg == 1) ? 1 : 0)
                            .toArray());
        } else if (op instanceof Op.Join join) {
            return new Link.Scatter(Indices.joined(node, join.axis(), arg));
        } else if (op instanceof Op.Scatter) {
            return new Link.Scatter(Indices.given(node, args.get(1), node.count()));
        } else if (op instanceof Op.Sum sum) {
            return new Link.Rows(Graph.terms(node), sum.isMean() ? Graph.terms(node) : 1);
        } else if (op instanceof Op.RunningSum) {
            return new Link.Running(node.length());
        } else if (op instanceof Op.Product) {
            return matrices().link(arg, args.get(1 - arg));
        }
        return new Link.Gather(sources(arg), null);
    }
}
