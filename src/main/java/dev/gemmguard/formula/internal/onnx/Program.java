package dev.gemmguard.formula.internal.onnx;

import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Operators on named values, each after those that it reads. It has no sizes until it is bound to inputs.
 *
 * @param label what messages call it, such as its file
 */
public record Program(
        String label,
        int opset,
        List<Port> inputs,
        Map<String, Value> constants,
        List<Instruction> instructions,
        List<String> outputs) {
    /** A size that the model leaves open is -1. There are none where it leaves the rank open. */
    public record Port(String name, ElementType type, Optional<List<Integer>> sizes) {}

    /** A tensor with its type. */
    public record Value(Node node, ElementType type) {
        public static Value of(List<Integer> sizes, Dense values, ElementType type) {
            return new Value(Node.constant(sizes, values, type.isWhole()), type);
        }
    }

    /** An input or an output that is left out has the empty name. An attribute is a list of numbers, a text, a value or a program. */
    public record Instruction(
            String name, String operator, List<String> inputs, List<String> outputs, Map<String, Object> attributes) {
        /** A traced function's instructions all say where they store their values. */
        boolean isTraced() {
            return attributes.containsKey("stored_in");
        }

        /** With the outer values that its branches read. */
        Stream<String> reads() {
            return Stream.concat(
                            inputs.stream(),
                            attributes.values().stream()
                                    .filter(Program.class::isInstance)
                                    .map(Program.class::cast)
                                    .flatMap(branch -> Stream.concat(
                                            branch.outputs.stream(),
                                            branch.instructions.stream().flatMap(Instruction::reads))))
                    .filter(input -> !input.isEmpty());
        }
    }

    /** Whether it takes float64, and no narrower real numbers. */
    public boolean isWide() {
        return inputs.stream()
                .flatMap(port -> port.type.format().stream())
                .distinct()
                .toList()
                .equals(List.of(FloatFormat.FP64));
    }

    /** The values that its instructions compute, in their order. */
    public List<String> values() {
        return instructions.stream()
                .flatMap(each -> each.outputs.stream())
                .filter(name -> !name.isEmpty())
                .toList();
    }

    /** The values that some need, with those themselves, in their order. */
    public List<String> valuesBehind(Collection<String> wanted) {
        return behind(wanted).stream()
                .flatMap(each -> each.outputs.stream())
                .filter(name -> !name.isEmpty())
                .toList();
    }

    /** The instructions behind some values. No other has to be covered. */
    List<Instruction> behind(Collection<String> wanted) {
        Set<String> needed = new HashSet<>(wanted);
        Deque<Instruction> kept = new ArrayDeque<>();
        for (int at = instructions.size() - 1; at >= 0; at--) {
            if (instructions.get(at).outputs.stream().anyMatch(needed::contains)) {
                kept.push(instructions.get(at));
                instructions.get(at).reads().forEach(needed::add);
            }
        }
        return List.copyOf(kept);
    }
}
