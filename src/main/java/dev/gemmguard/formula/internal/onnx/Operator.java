package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Node;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** States one of ONNX's operators in a formula's primitives. */
interface Operator {
    List<Node> apply(OperatorCall call);

    /** Operators by their names. */
    final class Table {
        private final Map<String, Operator> operators = new HashMap<>();

        Table several(String name, Operator operator) {
            operators.put(name, operator);
            return this;
        }

        Table one(String name, Function<OperatorCall, Node> operator) {
            return several(name, call -> List.of(operator.apply(call)));
        }

        Table unary(String name, UnaryOperator<Node> operator) {
            return one(name, call -> operator.apply(call.x()));
        }

        /** Applied from the left, where there are more inputs than two. */
        Table binary(String name, BinaryOperator<Node> operator) {
            return one(name, call -> call.inputs().stream().skip(1).reduce(call.x(), operator));
        }

        Map<String, Operator> build() {
            return Map.copyOf(operators);
        }
    }
}
