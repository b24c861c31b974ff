package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import java.util.List;
import java.util.Optional;

/** The steps that every attention shares, on tensors of batch, heads, tokens and features. */
final class Heads {
    static final Node HIDDEN = Node.of(Double.NEGATIVE_INFINITY);

    private Heads() {}

    /** A tensor of three axes has its heads side by side. */
    static Node inHeads(Node x, int heads) {
        return x.rank() == 4 ? x : Moves.swap(Moves.reshape(x, x.size(0), x.size(1), heads, -1), 1, 2);
    }

    static Node likeInput(Node heads, Node input) {
        return input.rank() == 4 ? heads : Moves.reshape(Moves.swap(heads, 1, 2), input.size(0), input.size(1), -1);
    }

    static Node scores(OperatorCall call, Node q, Node k, Optional<Double> scale) {
        return call.stored(call.stored(q)
                .matmul(Moves.transpose(Functions.sharedHeads(call.stored(k), q.size(1))))
                .times(scale.orElse(1 / Math.sqrt(q.length()))));
    }

    /** To ONNX Runtime's operators, a scale of zero means the usual one. */
    static Node scoresOfRuntime(OperatorCall call, Node q, Node k) {
        return scores(call, q, k, call.given("scale").filter(scale -> scale != 0));
    }

    static Node capped(OperatorCall call, Node scores) {
        double cap = call.number("softcap", 0);
        return cap > 0 ? Functions.softCap(scores, cap) : scores;
    }

    static Node weighted(Node weights, Node v) {
        return weights.matmul(Functions.sharedHeads(v, weights.size(1)));
    }

    /** Turns as many pairs of features as there are cosines, and keeps the rest. */
    static Node rotated(Node x, Node cos, Node sin, boolean neighbours) {
        int turned = 2 * cos.length();
        return Moves.join(
                -1,
                List.of(
                        Functions.rotate(Moves.slice(x, -1, 0, turned), cos, sin, neighbours),
                        Moves.slice(x, -1, turned, x.length())));
    }
}
