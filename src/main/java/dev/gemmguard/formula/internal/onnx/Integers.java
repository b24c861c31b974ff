package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.Set;

/** Arithmetic on integers, which rounds nothing and wraps around at the ends of its type. */
final class Integers {
    private static final Set<String> WRAPPING =
            Set.of("Add", "Sub", "Mul", "Neg", "Abs", "Sum", "CumSum", "ReduceSum", "ReduceProd", "Cast", "CastLike");

    private Integers() {}

    static Node exactly(Node a, Fn function, Node b) {
        Node result = a.apply(function, b);
        return new Node(result.op, result.args, result.sizes, true);
    }

    static Node truncated(Node x) {
        return x.abs().apply(Fn.FLOOR).times(x.apply(Fn.SIGN));
    }

    /** What a real number beyond the range is cast to is left open, and 64 bits are more than float64 holds. */
    static Program.Value wrapped(Call call, Program.Value result) {
        ElementType type = result.type();
        boolean mayWrap = type.isWhole() && type != ElementType.BOOL && type.bytes() < Long.BYTES;
        if (!mayWrap
                || !WRAPPING.contains(call.instruction.operator())
                || !call.type(0).isWhole()) {
            return result;
        }
        double span = Math.scalb(1.0, Byte.SIZE * type.bytes());
        Node fromLeast =
                type.name().startsWith("U") ? result.node() : result.node().plus(span / 2);
        Node turns = exactly(fromLeast, Fn.DIVIDE, Node.of(span)).apply(Fn.FLOOR);
        return new Program.Value(result.node().minus(turns.times(span)), type);
    }
}
