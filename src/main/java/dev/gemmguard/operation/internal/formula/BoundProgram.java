package dev.gemmguard.operation.internal.formula;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.onnx.Binding;
import dev.gemmguard.formula.internal.onnx.Program;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.commons.text.similarity.LevenshteinDistance;

/**
 * A model, or a traced function, on given inputs.
 *
 * @param inputs in the order of the layer's own
 */
public record BoundProgram(FormulaLayer layer, List<Dense> inputs) {
    private static final int OFFERED = 8;

    /** The results are named values of the program, which the layer has in the order given. */
    public static BoundProgram of(String name, Program program, Map<String, Shaped> inputs, List<String> results) {
        Binding binding = binding(program, inputs, results);
        binding.requireElements();
        Map<String, Node> nodes = binding.compute(results);
        nodes.forEach(binding::requireElements);
        List<Dense> values = binding.inputs();
        FormulaLayer layer = new FormulaLayer(
                name
                        + binding.inputNodes().stream()
                                .map(input -> Sizes.spell(input.sizes))
                                .distinct()
                                .limit(3)
                                .collect(Collectors.joining(":", ":", "")),
                binding.inputNodes(),
                nodes,
                given(values));
        return new BoundProgram(layer, values);
    }

    /** Sizes and indices may depend on the values, so no others can be drawn. */
    static FormulaLayer.Data given(List<Dense> values) {
        return new FormulaLayer.Data() {
            @Override
            public List<String> kinds() {
                return List.of("given");
            }

            @Override
            public List<Dense> draw(String kind, long seed, boolean wide) {
                return values;
            }
        };
    }

    /** The nodes of the named values. Unlike a layer's results, they may have no elements. */
    public static List<Node> nodes(Program program, Map<String, Shaped> inputs, List<String> values) {
        return List.copyOf(binding(program, inputs, values).compute(values).values());
    }

    private static Binding binding(Program program, Map<String, Shaped> inputs, List<String> results) {
        List<String> ports = program.inputs().stream().map(Program.Port::name).toList();
        requireAmong(program, "input", inputs.keySet(), ports);
        requireValues(program, results);
        Binding binding = new Binding(program);
        for (Program.Port port : program.inputs()) {
            Shaped given = inputs.get(port.name());
            if (given != null) {
                binding.give(port, given);
            } else if (!program.constants().containsKey(port.name())) {
                throw new GemmGuardException(program.label() + " also needs the input " + Text.quote(port.name()));
            }
        }
        return binding;
    }

    public static void requireValues(Program program, List<String> names) {
        requireAmong(program, "value", names, program.values());
    }

    /** A model has thousands of values, so only the nearest are offered. */
    private static void requireAmong(Program program, String kind, Collection<String> given, List<String> known) {
        given.stream().filter(name -> !known.contains(name)).findFirst().ifPresent(name -> {
            throw new GemmGuardException(program.label() + ": "
                    + Names.unknown(
                            kind,
                            name,
                            known.stream()
                                    .map(each -> Map.entry(
                                            each,
                                            program.outputs().contains(each) || each.startsWith(name)
                                                    ? -1
                                                    : LevenshteinDistance.getDefaultInstance()
                                                            .apply(name, each)))
                                    .filter(each -> known.size() <= OFFERED || each.getValue() <= name.length() / 3)
                                    .sorted(Map.Entry.comparingByValue())
                                    .map(Map.Entry::getKey)
                                    .limit(OFFERED)
                                    .toList()));
        });
    }
}
