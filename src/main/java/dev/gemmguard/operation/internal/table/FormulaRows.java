package dev.gemmguard.operation.internal.table;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.InputRange;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.formula.FormulaLayer;
import dev.gemmguard.operation.internal.formula.HardData;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** The rows of the built-in formulas. */
final class FormulaRows {
    private static final double USUAL_EPSILON = 1e-5;
    private static final double USUAL_BASE = 10_000;

    private static final Option<Double> EPSILON =
            Option.magnitude("epsilon", "E", "added under the root. Default: 1e-5.");
    private static final Option<Boolean> RESIDUAL = Option.input("residual", "added to X first.");
    private static final Option<Boolean> ONE_PLUS_WEIGHT =
            Option.flag("one-plus-weight", "multiply by 1 + WEIGHT, as Gemma does.");
    private static final Option<Double> BASE =
            Option.magnitude("base", "B", "that of the frequencies. Default: 10000.");
    private static final Option<Boolean> INTERLEAVED =
            Option.flag("interleaved", "rotate neighbours, and not the two halves.");

    /** The range of the first input's seeded values. */
    private static final Option<Double> FROM = Option.number("from", "", "").onlyIn(Option.Front.TEXT);

    private static final Option<Double> TO = Option.number("to", "", "").onlyIn(Option.Front.TEXT);

    static final List<OperationRow> ALL = List.of(
            row(
                    "rms-norm",
                    List.of("x", "weight"),
                    List.of(EPSILON, RESIDUAL, ONE_PLUS_WEIGHT),
                    1,
                    FormulaRows::rmsNorm),
            row("layer-norm", List.of("x", "weight", "bias"), List.of(EPSILON), 1, FormulaRows::layerNorm),
            unary("softmax", Functions::softmax),
            unary("log-softmax", Functions::logSoftmax),
            row(
                    "cross-entropy",
                    List.of("logits", "target"),
                    List.of(),
                    1,
                    (inputs, options) -> Functions.crossEntropy(inputs.first, inputs.perRow("target", Domain.INDEX))),
            row("rope", List.of("x", "position"), List.of(BASE, INTERLEAVED), 2, FormulaRows::rope),
            unary("gelu", Functions::gelu),
            unary("gelu-tanh", Functions::geluTanh),
            unary("silu", Functions::silu),
            binary(
                    "swiglu",
                    "gate",
                    "up",
                    (gate, up) -> Functions.silu(gate).mayBeStored().times(up)),
            binary("dot", "a", "b", (a, b) -> a.times(b).sum()),
            binary("cosine", "a", "b", Functions::cosine),
            binary("squared-distance", "a", "b", Functions::squaredDistance));

    private FormulaRows() {}

    private static Node rmsNorm(FormulaInputs inputs, Options options) {
        Node weight = inputs.perElement("weight");
        Node x = options.has(RESIDUAL)
                ? inputs.first.plus(inputs.likeFirst("residual")).mayBeStored()
                : inputs.first;
        Node normalised = Functions.rmsNorm(x, options.get(EPSILON).orElse(USUAL_EPSILON));
        if (options.has(ONE_PLUS_WEIGHT)) {
            return normalised.times(
                    weight.plus(1).mayBeStored().unless("the weight without its 1 +", "Add 1 to the weight.", weight));
        }
        return normalised.times(
                weight.unless("1 + weight", "If that is intended, state one-plus-weight.", weight.plus(1)));
    }

    private static Node layerNorm(FormulaInputs inputs, Options options) {
        return Functions.layerNorm(inputs.first, options.get(EPSILON).orElse(USUAL_EPSILON))
                .times(inputs.perElement("weight"))
                .mayBeStored()
                .plus(inputs.perElement("bias"));
    }

    private static Node rope(FormulaInputs inputs, Options options) {
        Node x = inputs.first;
        Node exponents = Node.range(x.length() / 2).times(-2).div(x.length());
        Node frequencies =
                Node.of(options.get(BASE).orElse(USUAL_BASE)).pow(exponents).named("the frequencies");
        Node angles = inputs.perToken("position").times(frequencies).named("the angles");
        return Functions.rotate(x, angles, options.has(INTERLEAVED));
    }

    private static OperationRow unary(String name, UnaryOperator<Node> function) {
        return row(name, List.of("x"), List.of(), 1, (inputs, options) -> function.apply(inputs.first));
    }

    private static OperationRow binary(String name, String first, String second, BinaryOperator<Node> function) {
        return row(
                name,
                List.of(first, second),
                List.of(),
                1,
                (inputs, options) -> function.apply(inputs.first, inputs.likeFirst(second)));
    }

    /** The lengths of its standard cases are multiples of {@code multipleOf}. */
    private static OperationRow row(
            String name,
            List<String> operands,
            List<Option<?>> known,
            int multipleOf,
            BiFunction<FormulaInputs, Options, Node> formula) {
        return OperationRow.ofSizes(
                name,
                operands,
                List.of("result"),
                Stream.<Option<?>>concat(known.stream(), Stream.of(FROM, TO)).toList(),
                (sizes, options) -> {
                    FormulaInputs inputs = new FormulaInputs(operands.get(0), sizes);
                    inputs.first.keepIn(new InputRange(
                            options.get(FROM).orElse(Double.NEGATIVE_INFINITY),
                            options.get(TO).orElse(Double.POSITIVE_INFINITY)));
                    Node result = formula.apply(inputs, options);
                    return FormulaLayer.of(
                            name + ":" + inputs.spell() + options.spell(), inputs.all(), List.of(result));
                },
                standardCases(multipleOf));
    }

    private static List<OperationRow.StandardCase> standardCases(int multipleOf) {
        List<HardData.Standard> all = HardData.standard(List.of(), multipleOf);
        return all.stream()
                .map(each -> new OperationRow.StandardCase(
                        HardData.ROWS + "x" + each.length(),
                        Optional.of(each.kind()),
                        each.length() == HardData.thoroughLength(all),
                        each.length() < Edges.SHORTEST_USUAL))
                .toList();
    }
}
