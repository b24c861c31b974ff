package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.stream.Stream;

/** The usual functions of numerical code, each with the mistakes that kernels are known to make in it. */
public final class Functions {
    public static final String ONE_PASS = "a one-pass variance, mean(x * x) - mean(x)^2";
    public static final String ONE_PASS_ADVICE = "Take the mean off before squaring, or use Welford's method.";

    private static final String OTHER_GELU =
            "Turn that approximation off or on, so that the kernel and the formula have the same form.";

    private static final int IGNORED_TARGET = -100;

    private Functions() {}

    /** Its mistake is GELU's tanh form, however the rest of GELU is written. */
    public static Node erf(Node u) {
        return u.apply(Fn.ERF).unless("GELU's tanh form", OTHER_GELU, tanhForm(u.times(Math.sqrt(2))));
    }

    private static Node tanhForm(Node x) {
        return x.plus(x.square().times(x).times(Node.inner(0.044715)))
                .times(Node.inner(Math.sqrt(2 / Math.PI)))
                .apply(Fn.TANH);
    }

    private static Node gated(Node x, Node gate) {
        return x.times(Node.inner(0.5))
                .times(gate.plus(Node.inner(1)))
                .unless(
                        "GELU's sigmoid form",
                        OTHER_GELU,
                        x.times(x.times(1.702).apply(Fn.SIGMOID)));
    }

    public static Node gelu(Node x) {
        return gated(x, erf(x.times(Node.inner(Math.sqrt(0.5)))));
    }

    public static Node geluTanh(Node x) {
        return gated(
                x,
                tanhForm(x)
                        .unless(
                                "GELU's erf form",
                                OTHER_GELU,
                                x.times(Math.sqrt(0.5)).apply(Fn.ERF)));
    }

    public static Node silu(Node x) {
        return x.times(x.apply(Fn.SIGMOID));
    }

    /** Zero where a row holds only minus infinity, so that taking it off leaves no NaN. */
    private static Node finiteMax(Node x) {
        Node largest = x.max();
        return largest.abs().equalTo(Node.of(Double.POSITIVE_INFINITY)).choose(Node.of(0), largest);
    }

    public static Node softmax(Node x) {
        Node weights = x.minus(x.max()).exp();
        Node unshifted = x.exp().rounded(FloatFormat.FP32);
        return weights.div(weights.sum())
                .unless(
                        "a softmax without its maximum",
                        "Take each row's maximum off before the exponential.",
                        unshifted.div(unshifted.sum().rounded(FloatFormat.FP32)));
    }

    public static Node logSumExp(Node x) {
        Node largest = finiteMax(x);
        // PyTorch's 16-bit kernels for a CPU store both the sum and its logarithm.
        return x.minus(largest)
                .exp()
                .sum()
                .mayBeStored()
                .log()
                .mayBeStored()
                .plus(largest)
                .unless(
                        "a sum of exponentials without their maximum",
                        "Take each row's maximum off before the exponential.",
                        x.exp().sum().rounded(FloatFormat.FP32).log());
    }

    /** Of the two forms in use, the one that rounds more. */
    public static Node logSoftmax(Node x) {
        return x.minus(logSumExp(x));
    }

    /** The elements of each row at its place among the targets. */
    public static Node at(Node x, Node targets) {
        return Moves.pick(x, Moves.flatAlong(x, -1, Moves.reshape(targets, x.sum().sizes)));
    }

    /** One loss for each row. It is zero where the target is the one that libraries ignore. */
    public static Node crossEntropy(Node logits, Node targets) {
        Node ofRows = Moves.reshape(targets, logits.sum().sizes);
        Node isIgnored = ofRows.equalTo(Node.of(IGNORED_TARGET));
        Node chosen = at(logits, isIgnored.choose(Node.of(0), ofRows));
        return isIgnored.choose(Node.of(0), logSumExp(logits).minus(chosen));
    }

    private static Node cancelling(Node right, String what, String advice, Node wrong) {
        return new Node(new Op.Mistake(what, advice, true), List.of(right, wrong), right.sizes, false);
    }

    /** As a plain float32 loop adds. */
    private static Node looped(Node terms) {
        return terms.rounded(FloatFormat.FP32).sumIn(FloatFormat.FP32, 1);
    }

    private static Node varianceOf(Node x, Node centred) {
        int n = x.length();
        Node variance = centred.square().mean();
        Node ofMean = looped(x).div(n).rounded(FloatFormat.FP32).square().rounded(FloatFormat.FP32);
        return cancelling(
                        variance,
                        ONE_PASS,
                        ONE_PASS_ADVICE,
                        looped(x.square()).div(n).rounded(FloatFormat.FP32).minus(ofMean))
                .unless("a variance over n - 1", "Divide the sum of squares by n.", variance.times(n / (n - 1.0)));
    }

    /** Over n. Welford's method loses as much as moving each input by the root of n roundings does. */
    public static Node variance(Node x) {
        Node moved = x.real().then(new Op.Moved(Math.sqrt(x.length())));
        return varianceOf(x, moved.minus(moved.mean()));
    }

    private static Node normalised(Node x, Node meanSquare, double epsilon) {
        return x.div(meanSquare.plus(epsilon).sqrt());
    }

    /** Before any weight. */
    public static Node rmsNorm(Node x, double epsilon) {
        return normalised(x, x.square().mean(), epsilon).mayBeStored();
    }

    /** Before any weight and bias. */
    public static Node layerNorm(Node x, double epsilon) {
        Node centred = x.minus(x.mean());
        return normalised(centred, varianceOf(x, centred), epsilon).mayBeStored();
    }

    public static Node squaredDistance(Node a, Node b) {
        Node squares = looped(a.square()).plus(looped(b.square())).rounded(FloatFormat.FP32);
        return cancelling(
                a.minus(b).square().sum(),
                "an expanded square, |a|^2 + |b|^2 - 2 a.b",
                "Subtract before squaring.",
                squares.minus(looped(a.times(b)).times(2)));
    }

    public static Node cosine(Node a, Node b) {
        return a.times(b)
                .sum()
                .div(a.square().sum().sqrt().times(b.square().sum().sqrt()));
    }

    public static Node rotate(Node x, Node angles, boolean neighbours) {
        return rotate(
                x, angles.apply(Fn.COS).mayBeStored(), angles.apply(Fn.SIN).mayBeStored(), neighbours);
    }

    /** Rotates pairs of neighbours, or else each element of the first half with its like in the second. */
    public static Node rotate(Node x, Node cos, Node sin, boolean neighbours) {
        if (x.length() % 2 != 0) {
            throw new GemmGuardException("a rotary embedding needs an even size, not " + x.length());
        }
        return rotated(x, cos, sin, neighbours)
                .unless(
                        "a rotation that pairs " + (neighbours ? "the two halves" : "neighbours"),
                        "Pair the elements as the model does, or state the other pairing.",
                        rotated(x, cos, sin, !neighbours))
                .unless(
                        "a rotation the other way round",
                        "Check the sign of the sine.",
                        rotated(x, cos, sin.negate(), neighbours));
    }

    private static Node rotated(Node x, Node cos, Node sin, boolean neighbours) {
        int half = x.length() / 2;
        Node a = Moves.slice(x, -1, 0, half, neighbours ? 2 : 1);
        Node b = Moves.slice(x, -1, neighbours ? 1 : half, half, neighbours ? 2 : 1);
        int axis = neighbours ? -1 : -2;
        Node pairs = Moves.join(
                axis,
                Stream.of(
                                a.times(cos).mayBeStored().minus(b.times(sin).mayBeStored()),
                                b.times(cos).mayBeStored().plus(a.times(sin).mayBeStored()))
                        .map(each -> Moves.unsqueeze(each, axis))
                        .toList());
        return Moves.reshape(pairs, Sizes.followedBy(Sizes.withoutLast(pairs.sizes, 2), x.length()));
    }

    /** The cap times tanh of the scores over the cap. */
    public static Node softCap(Node scores, double cap) {
        return scores.div(cap)
                .apply(Fn.TANH)
                .times(cap)
                .unless("a dropped soft cap", "Apply the cap to the scaled scores, before any mask.", scores);
    }

    /** So many heads of K or V, where neighbours share one. */
    public static Node sharedHeads(Node x, int heads) {
        int own = Sizes.fromEnd(x.sizes, 3);
        if (own == 1 || own == heads) {
            return x;
        }
        Node apart = Moves.unsqueeze(x, -3);
        return Moves.reshape(
                Moves.expand(apart, Moves.with(apart.sizes, x.rank() - 2, heads / own)),
                Moves.with(x.sizes, x.rank() - 3, heads));
    }

    /** The product along the last axis, by halves. */
    public static Node product(Node x) {
        if (x.length() <= 1) {
            return x.length() == 1 ? x : Moves.expand(Node.of(1), x.sum().sizes);
        }
        int half = x.length() / 2;
        return product(Moves.join(
                -1,
                List.of(
                        Moves.slice(x, -1, 0, half).times(Moves.slice(x, -1, half, 2 * half)),
                        Moves.slice(x, -1, 2 * half, x.length()))));
    }
}
