package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One step of a formula, with its arithmetic. Nodes are equal only to themselves. */
public final class Node {
    /** A constant below this is an epsilon. */
    public static final double EPSILON = 0.01;

    private static final int DESCRIBED_DEPTH = 3;

    public final Op op;
    public final List<Node> args;
    public final List<Integer> sizes;
    /** Whether it holds integers or truth values, which nothing rounds. */
    public final boolean isWhole;

    private final int count;
    private String label = "";
    private boolean isInner;
    private InputRange stated = InputRange.ALL;

    public Node(Op op, List<Node> args, List<Integer> sizes, boolean isWhole) {
        this.op = op;
        this.args = List.copyOf(args);
        this.sizes = List.copyOf(sizes);
        this.isWhole = isWhole;
        // Shape arithmetic has empty tensors.
        count = sizes.contains(0) && Collections.min(sizes) == 0 ? 0 : Sizes.count(sizes);
    }

    public static Node input(int index, String name, Domain domain, int bound, List<Integer> sizes) {
        return new Node(
                new Op.Input(index, name, domain, bound),
                List.of(),
                sizes,
                domain == Domain.INDEX || domain == Domain.POSITION);
    }

    public static Node constant(List<Integer> sizes, Dense values, boolean isWhole) {
        Node constant = new Node(new Op.Constant(values), List.of(), sizes, isWhole);
        if (constant.count != values.size()) {
            throw new GemmGuardException(
                    "a tensor of " + Sizes.spell(sizes) + " cannot hold " + values.size() + " values");
        }
        return constant;
    }

    public static Node of(double value) {
        return constant(List.of(), Dense.wrap(1, 1, new double[] {value}), value == Math.rint(value));
    }

    /** A number in a function's definition, which the function's user never wrote. */
    static Node inner(double value) {
        Node constant = of(value);
        constant.isInner = true;
        return constant;
    }

    public boolean isInner() {
        return isInner;
    }

    public void keepIn(InputRange range) {
        if (!(op instanceof Op.Input) || isWhole) {
            throw new GemmGuardException("only an input of real numbers can have a range, and not " + this);
        }
        stated = range;
    }

    /** The values that an input may take. A positive one stays above zero in every format. */
    public InputRange allowed() {
        boolean isPositive = op instanceof Op.Input input && input.domain() == Domain.POSITIVE;
        return isPositive ? new InputRange(Math.max(Double.MIN_VALUE, stated.least()), stated.most()) : stated;
    }

    public static Node wholes(IntStream values) {
        double[] all = values.asDoubleStream().toArray();
        return constant(List.of(all.length), Dense.wrap(1, all.length, all), true);
    }

    /** The numbers from 0 up to but excluding the length. */
    public static Node range(int length) {
        Memory.require(8L * Sizes.count(List.of(Math.max(1, length))), "a range of " + length);
        return wholes(IntStream.range(0, length));
    }

    /** The same step on other arguments. */
    public Node on(List<Node> others, List<Integer> newSizes) {
        Node copy = new Node(op, others, newSizes, isWhole);
        copy.label = label;
        return copy;
    }

    /** A step on this alone, with a result of the same sizes. */
    public Node then(Op next) {
        return new Node(next, List.of(this), sizes, isWhole);
    }

    public int count() {
        return count;
    }

    public int rank() {
        return sizes.size();
    }

    /** A negative axis counts from the end. */
    public int axis(int axis) {
        if (axis >= rank() || axis < -rank()) {
            throw new GemmGuardException("a tensor of " + Sizes.spell(sizes) + " has no axis " + axis);
        }
        return Math.floorMod(axis, rank());
    }

    public int size(int axis) {
        return sizes.get(axis(axis));
    }

    /** The size of the last axis. */
    public int length() {
        return Sizes.fromEnd(sizes, 1);
    }

    /** The arguments that its value depends on. */
    public List<Node> needs() {
        return op instanceof Op.Mistake ? args.subList(0, 1) : args;
    }

    static List<Integer> broadcast(List<Node> nodes) {
        int rank = nodes.stream().mapToInt(Node::rank).max().orElse(0);
        List<Integer> all = new ArrayList<>(Collections.nCopies(rank, 1));
        for (Node node : nodes) {
            for (int back = 1; back <= node.rank(); back++) {
                int size = Sizes.fromEnd(node.sizes, back);
                int before = size == 1 ? 1 : all.set(rank - back, size);
                if (before != 1 && before != size) {
                    throw new GemmGuardException("the sizes "
                            + nodes.stream()
                                    .map(each -> Sizes.spell(each.sizes))
                                    .collect(Collectors.joining(" and ")) + " do not broadcast");
                }
            }
        }
        return all;
    }

    public Node apply(Fn function, Node... second) {
        List<Node> all = Stream.concat(Stream.of(this), Stream.of(second)).toList();
        return new Node(
                new Op.Apply(function),
                all,
                broadcast(all),
                function.kind == Fn.Kind.JUMPS
                        || (function.keepsWhole() && all.stream().allMatch(node -> node.isWhole)));
    }

    public Node plus(Node other) {
        return apply(Fn.ADD, other);
    }

    public Node plus(double value) {
        return plus(of(value));
    }

    public Node minus(Node other) {
        return apply(Fn.SUBTRACT, other);
    }

    public Node times(Node other) {
        return apply(Fn.MULTIPLY, other);
    }

    public Node times(double value) {
        return times(of(value));
    }

    public Node div(Node other) {
        return apply(Fn.DIVIDE, other);
    }

    public Node div(double value) {
        return div(of(value));
    }

    public Node square() {
        return times(this);
    }

    /** The root of something plus an epsilon knows the mistake of adding that afterwards. */
    public Node sqrt() {
        boolean hasEpsilon = op.equals(new Op.Apply(Fn.ADD))
                && args.get(1)
                        .number()
                        .filter(value -> value > 0 && value < EPSILON)
                        .isPresent();
        return !hasEpsilon
                ? apply(Fn.SQRT)
                : apply(Fn.SQRT)
                        .unless(
                                "an epsilon outside the root",
                                "Add epsilon before the square root.",
                                args.get(0).apply(Fn.SQRT).plus(args.get(1)));
    }

    /** Its value, if it is one constant that is finite and not zero. */
    public Optional<Double> number() {
        if (op instanceof Op.Constant constant && count == 1) {
            return Optional.of(constant.values().at(0)).filter(value -> value != 0 && Double.isFinite(value));
        }
        return op.keepsValues() ? args.get(0).number() : Optional.empty();
    }

    /** The step that computed its value, before any that only keep it. */
    public Node origin() {
        return op.keepsValues() ? args.get(0).origin() : this;
    }

    public Node exp() {
        return apply(Fn.EXP);
    }

    public Node log() {
        return apply(Fn.LOG);
    }

    public Node negate() {
        return apply(Fn.NEGATE);
    }

    public Node abs() {
        return apply(Fn.ABS);
    }

    /** Rounded toward zero. */
    public Node truncated() {
        return abs().apply(Fn.FLOOR).times(apply(Fn.SIGN));
    }

    public Node max(Node other) {
        return apply(Fn.MAX, other);
    }

    public Node min(Node other) {
        return apply(Fn.MIN, other);
    }

    public Node less(Node other) {
        return apply(Fn.LESS, other);
    }

    public Node equalTo(Node other) {
        return apply(Fn.EQUAL, other);
    }

    public Node not() {
        return equalTo(of(0));
    }

    public Node atMost(Node other) {
        return less(other).max(equalTo(other));
    }

    public Node pow(Node exponent) {
        boolean isSquare = exponent.op instanceof Op.Constant constant
                && exponent.rank() <= rank()
                && exponent.count == 1
                && constant.values().at(0) == 2;
        return isSquare ? square() : apply(Fn.POW, exponent);
    }

    /** This is the condition. */
    public Node choose(Node whereTrue, Node whereFalse) {
        List<Node> all = List.of(this, whereTrue, whereFalse);
        return new Node(new Op.Where(), all, broadcast(all), whereTrue.isWhole && whereFalse.isWhole);
    }

    /** As a result of which only the elements that meet a condition mean anything. */
    public Node judgedWhere(Node condition) {
        return Moves.expand(condition, sizes).choose(this, of(0)).then(new Op.Judged());
    }

    /** That condition, if it is such a result. */
    public Optional<Node> judgedPart() {
        if (op instanceof Op.Judged) {
            return Optional.of(args.get(0).args.get(0));
        }
        return op.keepsValues() ? args.get(0).judgedPart() : Optional.empty();
    }

    /** The same values, as numbers that later steps round. */
    public Node real() {
        return isWhole ? new Node(new Op.MayRound(Recipe::storage), List.of(this), sizes, false) : this;
    }

    /** Unfused code stores this value as it stores its results. */
    public Node mayBeStored() {
        return then(Op.MayRound.AS_RESULTS);
    }

    public Node mayRound(FloatFormat format) {
        return real().then(new Op.MayRound(mode -> format));
    }

    public Node mayKeep(Function<Recipe, Input> kept) {
        return real().then(new Op.MayKeep(kept));
    }

    public Node rounded(FloatFormat format) {
        return then(new Op.Rounded(format, Rounding.NEAREST_EVEN));
    }

    /** The same, knowing what kernels compute in its place by mistake. */
    public Node unless(String what, String advice, Node wrong) {
        return new Node(new Op.Mistake(what, advice, false), List.of(this, Moves.expand(wrong, sizes)), sizes, isWhole);
    }

    private Node alongLast(Op reduction, boolean keepsWhole) {
        return new Node(
                reduction, List.of(this), Sizes.followedBy(Sizes.withoutLast(sizes, 1), 1), isWhole && keepsWhole);
    }

    /** Along the last axis, which keeps a size of 1. */
    public Node sum() {
        return alongLast(new Op.Sum(false), true);
    }

    public Node mean() {
        return alongLast(new Op.Sum(true), false);
    }

    public Node sumIn(FloatFormat format, int lanes) {
        return alongLast(new Op.NarrowSum(format, lanes), false);
    }

    public Node max() {
        return length() == 0
                ? Moves.expand(of(Double.NEGATIVE_INFINITY), sum().sizes)
                : alongLast(new Op.Largest(), true);
    }

    public Node min() {
        return negate().max().negate();
    }

    public Node ranks(boolean isSettled) {
        return new Node(new Op.Rank(isSettled), List.of(this), sizes, true);
    }

    /** As NumPy's, so a vector on the left is a row, and on the right a column. */
    public Node matmul(Node other) {
        if (rank() == 0 || other.rank() == 0 || length() != other.size(other.rank() == 1 ? 0 : -2)) {
            throw new GemmGuardException(
                    "cannot multiply matrices of " + Sizes.spell(sizes) + " and " + Sizes.spell(other.sizes));
        }
        if (other.rank() == 1) {
            return Moves.squeeze(matmul(Moves.unsqueeze(other, -1)), -1);
        }
        if (rank() == 1) {
            return Moves.squeeze(Moves.unsqueeze(this, 0).matmul(other), -2);
        }
        List<Integer> batch = Sizes.broadcast(Sizes.withoutLast(sizes, 2), Sizes.withoutLast(other.sizes, 2));
        return new Node(
                new Op.Product(),
                List.of(this, other),
                Sizes.followedBy(batch, size(-2), other.length()),
                isWhole && other.isWhole);
    }

    /** The same under a name, which goes to the step that computes it too. */
    public Node named(String name) {
        if (name.isBlank()) {
            throw new GemmGuardException("a step's name must not be blank");
        }
        Node named = op instanceof Op.Input ? then(new Op.Reshape()) : this;
        for (Node node = named; node.label.isEmpty(); node = node.op.keepsValues() ? node.args.get(0) : node) {
            node.label = name;
        }
        named.label = name;
        return named;
    }

    /** Empty for a step without a name. */
    public String label() {
        return label;
    }

    /** Gives its name to this step, and to each step before it that is not among the earlier values. */
    public Node name(String name, Predicate<Node> isEarlier) {
        Graph.order(List.of(this), isEarlier, node -> node.args).stream()
                .filter(node -> node.label.isEmpty() && !isEarlier.test(node))
                .forEach(node -> node.label = name);
        return this;
    }

    /** Its name, or else its expression. */
    @Override
    public String toString() {
        return describe(DESCRIBED_DEPTH);
    }

    private String describe(int depth) {
        if (op instanceof Op.Input input) {
            return input.name();
        }
        if (!label.isEmpty()) {
            return label;
        }
        if (op instanceof Op.Constant constant) {
            return count == 1 ? Text.digits(constant.values().at(0), 6) : "constants";
        }
        if (op.keepsValues() || op instanceof Op.View) {
            return args.get(0).describe(depth);
        }
        String function = op instanceof Op.Apply apply
                ? apply.function().toString()
                : op instanceof Op.Sum sum && sum.isMean()
                        ? "mean"
                        : op.getClass().getSimpleName().toLowerCase(Locale.ROOT);
        return depth == 0
                ? "..."
                : args.stream()
                        .map(arg -> arg.describe(depth - 1))
                        .collect(Collectors.joining(", ", function + "(", ")"));
    }
}
