package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Fn;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Set;
import java.util.stream.DoubleStream;

/** Arithmetic on integers, which rounds nothing and wraps around at the ends of its type. */
final class Integers {
    private static final Set<String> PRODUCTS = Set.of("MatMul", "Gemm", "Einsum");
    private static final Set<String> CASTS = Set.of("Cast", "CastLike");
    private static final Set<String> ARITHMETIC = Set.of(
            "Add",
            "Sub",
            "Mul",
            "Div",
            "Mod",
            "Pow",
            "Neg",
            "Abs",
            "Sum",
            "PRelu",
            "CumSum",
            "ReduceSum",
            "ReduceProd",
            "ReduceL1",
            "ReduceSumSquare",
            "ScatterElements",
            "ScatterND");

    /** These compute in real numbers, and cut the fraction off. */
    private static final Set<String> TRUNCATING =
            Set.of("ReduceL2", "ReduceLogSum", "ReduceLogSumExp", "Shrink", "Gemm");

    /** From here on float64, in which the reference is computed, skips integers. */
    private static final double INEXACT = 0x1p53;

    private static final Node HALF_WORD = Node.of(0x1p16);

    private Integers() {}

    static Node exactly(Node a, Fn function, Node b) {
        Node result = a.apply(function, b);
        return new Node(result.op, result.args, result.sizes, true);
    }

    /** Factors of 32 bits have a product of 64, so they are multiplied in halves, without the bits that wrap away. */
    static Node product(OperatorCall call) {
        Node a = call.x();
        Node b = call.input(1);
        if (!a.isWhole || !b.isWhole || !call.type(0).isWhole() || call.type(0).bytes() != Integer.BYTES) {
            return a.times(b);
        }
        Node low = b.apply(Fn.REMAINDER, HALF_WORD);
        Node high = exactly(b.minus(low), Fn.DIVIDE, HALF_WORD);
        return a.times(high).apply(Fn.REMAINDER, HALF_WORD).times(HALF_WORD).plus(a.times(low));
    }

    /** An instruction's result as its type holds it. What a real number beyond the range is cast to is left open. */
    static Program.Value inRange(OperatorCall call, Program.Value result) {
        ElementType type = result.type();
        String operator = call.instruction.operator();
        if (!type.isWhole()
                || type == ElementType.BOOL
                || !call.has(0)
                || !call.type(0).isWhole()) {
            return result;
        }
        Node whole = TRUNCATING.contains(operator) && !result.node().isWhole
                ? result.node().truncated()
                : result.node();
        boolean isWide = type.bytes() == Long.BYTES;
        if (!ARITHMETIC.contains(operator) && !PRODUCTS.contains(operator) && (isWide || !CASTS.contains(operator))) {
            return new Program.Value(whole, type);
        }
        call.require(reach(call, whole) < INEXACT, "arithmetic on integers of 2^53 or more");
        if (isWide) {
            return new Program.Value(whole, type);
        }
        double span = Math.scalb(1.0, Byte.SIZE * type.bytes());
        Node fromLeast = type.name().startsWith("U") ? whole : whole.plus(span / 2);
        Node turns = exactly(fromLeast, Fn.DIVIDE, Node.of(span)).apply(Fn.FLOOR);
        return new Program.Value(whole.minus(turns.times(span)), type);
    }

    /** The largest integer that an instruction meets. For a product of matrices it is a bound. */
    private static double reach(OperatorCall call, Node result) {
        DoubleStream operands = call.inputs().stream().mapToDouble(input -> largest(call, input));
        return PRODUCTS.contains(call.instruction.operator())
                ? operands.limit(2).reduce(call.x().count(), (a, b) -> a * b)
                : operands.reduce(largest(call, result), Math::max);
    }

    /** Zero where only a run of the model's real arithmetic would tell. Such integers are places and counts. */
    private static double largest(OperatorCall call, Node node) {
        boolean isKnown =
                Graph.steps(List.of(node)).stream().allMatch(step -> step.isWhole && !(step.op instanceof Op.Product));
        return isKnown && node.count() > 0
                ? DoubleStream.of(call.values(node))
                        .filter(Double::isFinite)
                        .map(Math::abs)
                        .max()
                        .orElse(0)
                : 0;
    }
}
