package dev.gemmguard.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.InputRange;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Input;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A value in a {@link Formula}. Arithmetic broadcasts as in NumPy. Sums, means, maxima and the functions built on them run
 * along the last axis, and a sum keeps that axis with a size of 1, so that it broadcasts back over its row.
 */
public final class Term extends Handle<Node> {
    Term(Node node) {
        super(node);
    }

    public static Term of(double value) {
        return new Term(Node.of(value));
    }

    /** A table that is part of the formula, and no input of the kernel. */
    public static Term of(Tensor values) {
        return new Term(
                Node.constant(Handles.open(values).sizes(), Handles.open(values).values(), false));
    }

    /** The numbers from 0 up to but excluding the length. */
    public static Term range(int length) {
        return new Term(Node.range(length));
    }

    /** The parts, one after another along the last axis. */
    public static Term join(Term... parts) {
        return new Term(Moves.join(-1, Stream.of(parts).map(Term::node).toList()));
    }

    private Node node() {
        return Handles.open(this);
    }

    private Term apply(Fn function) {
        return new Term(node().apply(function));
    }

    private Term apply(Fn function, Term other) {
        return new Term(node().apply(function, other.node()));
    }

    public Term plus(Term other) {
        return apply(Fn.ADD, other);
    }

    public Term plus(double value) {
        return plus(of(value));
    }

    public Term minus(Term other) {
        return apply(Fn.SUBTRACT, other);
    }

    public Term minus(double value) {
        return minus(of(value));
    }

    public Term times(Term other) {
        return apply(Fn.MULTIPLY, other);
    }

    public Term times(double value) {
        return times(of(value));
    }

    public Term div(Term other) {
        return apply(Fn.DIVIDE, other);
    }

    public Term div(double value) {
        return div(of(value));
    }

    public Term pow(Term exponent) {
        return new Term(node().pow(exponent.node()));
    }

    public Term pow(double exponent) {
        return pow(of(exponent));
    }

    /** The larger of each pair of elements. */
    public Term max(Term other) {
        return apply(Fn.MAX, other);
    }

    public Term max(double value) {
        return max(of(value));
    }

    public Term min(Term other) {
        return apply(Fn.MIN, other);
    }

    public Term min(double value) {
        return min(of(value));
    }

    public Term negate() {
        return apply(Fn.NEGATE);
    }

    public Term abs() {
        return apply(Fn.ABS);
    }

    public Term square() {
        return times(this);
    }

    public Term sqrt() {
        return new Term(node().sqrt());
    }

    public Term exp() {
        return apply(Fn.EXP);
    }

    /** exp(x) - 1, with its digits kept near zero. */
    public Term expm1() {
        return apply(Fn.EXPM1);
    }

    /** log(1 + x), with its digits kept near zero. */
    public Term log1p() {
        return apply(Fn.LOG1P);
    }

    public Term log() {
        return apply(Fn.LOG);
    }

    public Term sin() {
        return apply(Fn.SIN);
    }

    public Term cos() {
        return apply(Fn.COS);
    }

    public Term tan() {
        return apply(Fn.TAN);
    }

    public Term asin() {
        return apply(Fn.ASIN);
    }

    public Term acos() {
        return apply(Fn.ACOS);
    }

    public Term atan() {
        return apply(Fn.ATAN);
    }

    /** The angle of the point (x, this), as {@link Math#atan2} gives it. */
    public Term atan2(Term x) {
        return apply(Fn.ATAN2, x);
    }

    public Term sinh() {
        return apply(Fn.SINH);
    }

    public Term cosh() {
        return apply(Fn.COSH);
    }

    public Term asinh() {
        return apply(Fn.ASINH);
    }

    public Term acosh() {
        return apply(Fn.ACOSH);
    }

    public Term atanh() {
        return apply(Fn.ATANH);
    }

    public Term tanh() {
        return apply(Fn.TANH);
    }

    public Term erf() {
        return new Term(Functions.erf(node()));
    }

    /** 1 - erf(x), with its digits kept in the tail. */
    public Term erfc() {
        return apply(Fn.ERFC);
    }

    /** The logarithm of the gamma function's magnitude. */
    public Term lgamma() {
        return apply(Fn.LGAMMA);
    }

    /** log(1 + exp(x)), which neither overflows nor loses its tail. */
    public Term softplus() {
        return apply(Fn.SOFTPLUS);
    }

    public Term sigmoid() {
        return apply(Fn.SIGMOID);
    }

    public Term floor() {
        return apply(Fn.FLOOR);
    }

    /** To the nearest whole number. Where rounding errors could tip it, either neighbour is right. */
    public Term round() {
        return apply(Fn.ROUND);
    }

    /** 1 where this is less, and 0 elsewhere. */
    public Term lessThan(Term other) {
        return apply(Fn.LESS, other);
    }

    public Term lessThan(double value) {
        return lessThan(of(value));
    }

    public Term greaterThan(Term other) {
        return other.lessThan(this);
    }

    public Term greaterThan(double value) {
        return greaterThan(of(value));
    }

    public Term equalTo(Term other) {
        return apply(Fn.EQUAL, other);
    }

    /** The first where this is not zero, and the second elsewhere. */
    public Term choose(Term whereTrue, Term whereFalse) {
        return new Term(node().choose(whereTrue.node(), whereFalse.node()));
    }

    public Term sum() {
        return new Term(node().sum());
    }

    public Term mean() {
        return new Term(node().mean());
    }

    /** The mean squared distance from the mean. */
    public Term variance() {
        return new Term(Functions.variance(node()));
    }

    /** The largest of each row. */
    public Term max() {
        return new Term(node().max());
    }

    public Term min() {
        return new Term(node().min());
    }

    /** Each element, plus all before it in its row. */
    public Term runningSum() {
        return new Term(node().then(new Op.RunningSum()));
    }

    /** The places of each row's largest elements, the largest first. Near a tie, either order is right. */
    public Term topPlaces(int count) {
        return new Term(Moves.slice(node().ranks(false), -1, 0, count));
    }

    /** Each row's elements at that row's places, which come from {@link #topPlaces} or {@link Formula#index}. The rows broadcast. */
    public Term at(Term places) {
        Node given = places.node().rank() < node().rank() ? Moves.unsqueeze(places.node(), -1) : places.node();
        if (given.rank() > node().rank()) {
            throw new GemmGuardException("places of " + Sizes.spell(given.sizes) + " have more axes than their rows of "
                    + Sizes.spell(node().sizes));
        }
        List<Integer> rows = Sizes.broadcast(Sizes.withoutLast(node().sizes, 1), Sizes.withoutLast(given.sizes, 1));
        Node all = Moves.expand(node(), Sizes.followedBy(rows, node().length()));
        return new Term(Moves.pick(
                all, Moves.flatAlong(all, -1, Moves.expand(given, Sizes.followedBy(rows, given.length())))));
    }

    /**
     * For a result whose other elements mean nothing, such as padding. With {@code y.where(Term.range(8).lessThan(Term.of(5)))}, a
     * kernel passes with anything in the last three places of a row, and fails if one of the first five is wrong.
     */
    public Term where(Term condition) {
        return new Term(node().judgedWhere(condition.node()));
    }

    public Term softmax() {
        return new Term(Functions.softmax(node()));
    }

    /** It is minus infinity for a row that holds nothing else. */
    public Term logSumExp() {
        return new Term(Functions.logSumExp(node()));
    }

    public Term gelu() {
        return new Term(Functions.gelu(node()));
    }

    public Term geluTanh() {
        return new Term(Functions.geluTanh(node()));
    }

    public Term silu() {
        return new Term(Functions.silu(node()));
    }

    /** A rotary embedding by angles of half the length. It pairs neighbours, or else the two halves of a row. */
    public Term rotate(Term angles, boolean neighbours) {
        return new Term(Functions.rotate(node(), angles.node(), neighbours));
    }

    /** A matrix product, as in NumPy. The mode's operand formats and accumulator apply to it. */
    public Term matmul(Term other) {
        return new Term(node().matmul(other.node()));
    }

    /** Swaps the last two axes. */
    public Term transpose() {
        return new Term(Moves.transpose(node()));
    }

    /** Swaps two axes. A negative one counts from the end. */
    public Term swap(int axis, int other) {
        return new Term(Moves.swap(node(), axis, other));
    }

    /** One size may be -1, for what the others leave. */
    public Term reshape(int... sizes) {
        return new Term(Moves.reshape(node(), IntStream.of(sizes).boxed().toList()));
    }

    /** Each row from one place up to but excluding another. */
    public Term slice(int from, int to) {
        return new Term(Moves.slice(node(), -1, from, to));
    }

    /**
     * Declares that the kernel may store this value in a format such as {@code "bf16"}, or quantise its rows to one such as
     * {@code "q8_0"} or {@code "int8/row"}.
     */
    public Term storedIn(String format) {
        Input stored = Input.parse(format);
        return new Term(stored.isQuantised() ? node().mayKeep(mode -> stored) : node().mayRound(stored.format()));
    }

    /** Declares an approximation: the kernel's value may be off by this share of it, as a fast exponential's is. Roundings are allowed on top, and the error may lean one way. */
    public Term within(double relative) {
        if (!(relative > 0 && relative < 1)) {
            throw new GemmGuardException("an approximation's relative error must be between 0 and 1, not " + relative);
        }
        return new Term(node().then(new Op.Within(relative)));
    }

    /**
     * States that an input lies in a range, ends included, as in {@code test.matrix("p").between(0, 1)}. Either end may be
     * infinite. Seeded values beyond it are reflected back into it.
     */
    public Term between(double least, double most) {
        node().keepIn(new InputRange(least, most));
        return this;
    }

    /** Names this step in failures, and a result in goldens and reports. */
    public Term named(String name) {
        return new Term(node().named(name));
    }

    public int[] sizes() {
        return node().sizes.stream().mapToInt(size -> size).toArray();
    }

    /** Its name, or else its expression. */
    @Override
    public String toString() {
        return node().toString();
    }
}
