package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;

/** ONNX Runtime's norms of a sum: of a residual connection, or of embeddings. */
final class FusedNorms {
    static final Map<String, Operator> ALL = new Operator.Table()
            .several("SkipLayerNormalization", FusedNorms::skip)
            .several("SkipSimplifiedLayerNormalization", FusedNorms::simplifiedSkip)
            .several(
                    "EmbedLayerNormalization",
                    call -> embedding(
                            call, call.type(2), call.optional(8), (input, select) -> select.apply(call.input(input))))
            .several("QEmbedLayerNormalization", FusedNorms::quantisedEmbedding)
            .build();

    /** In the quantised embedding, how far a table's scale and its zero point come after it among the inputs. */
    private static final int TO_SCALE = 6;

    private static final int TO_ZERO_POINT = 11;

    /** Gives the real values of a part of an input. */
    private interface Tables {
        Node read(int input, UnaryOperator<Node> select);
    }

    private FusedNorms() {}

    private static double epsilon(OperatorCall call) {
        return call.number("epsilon", 1e-12);
    }

    private static Node residual(OperatorCall call, int bias) {
        return FusedOperators.biased(call, call.x().plus(call.input(1)).mayBeStored(), bias)
                .mayBeStored();
    }

    private static List<Node> skip(OperatorCall call) {
        Node sum = residual(call, 4);
        Node scaled = Functions.layerNorm(sum, epsilon(call)).times(call.input(2));
        return withStatistics(call, FusedOperators.biased(call, scaled, 3), sum.mean(), Functions.variance(sum), sum);
    }

    private static List<Node> simplifiedSkip(OperatorCall call) {
        Node sum = residual(call, 3);
        Node scaled = Functions.rmsNorm(sum, epsilon(call)).times(call.input(2));
        return withStatistics(call, scaled, sum.mean(), sum.square().mean(), sum);
    }

    private static List<Node> withStatistics(OperatorCall call, Node result, Node mean, Node variance, Node sum) {
        return List.of(
                result,
                call.as(ElementType.F32, mean),
                call.as(
                        ElementType.F32,
                        Node.of(1).div(variance.plus(epsilon(call)).sqrt())),
                sum);
    }

    private static List<Node> quantisedEmbedding(OperatorCall call) {
        return embedding(
                call,
                ElementType.F32,
                Optional.empty(),
                (input, select) -> select.apply(call.input(input))
                        .minus(call.input(input + TO_ZERO_POINT))
                        .times(call.input(input + TO_SCALE)));
    }

    /** The result, the count of tokens in each row of the mask, and the sum before the norm. */
    private static List<Node> embedding(OperatorCall call, ElementType type, Optional<Node> positions, Tables tables) {
        Node tokens = call.x();
        FloatFormat format = type.format().orElseThrow(IllegalArgumentException::new);
        BiFunction<Integer, Node, Node> rows =
                (input, places) -> tables.read(input, table -> Moves.take(table, 0, places));
        Node placed = rows.apply(2, tokens).plus(rows.apply(3, positions.orElse(Node.range(tokens.length()))));
        Node sum = call.optional(1)
                .map(segments -> placed.plus(rows.apply(4, segments)))
                .orElse(placed);
        Node stored = format.holds(FloatFormat.FP32) ? sum : sum.mayRound(format);
        Node result = Functions.layerNorm(stored, epsilon(call))
                .times(tables.read(5, all -> all))
                .plus(tables.read(6, all -> all));
        Node counts = call.optional(7)
                .map(mask -> Moves.squeeze(mask.equalTo(Node.of(1)).sum(), -1))
                .orElse(Moves.expand(Node.of(0), List.of(tokens.size(0))));
        return List.of(call.as(type, result), call.as(ElementType.I32, counts), call.as(type, sum));
    }
}
