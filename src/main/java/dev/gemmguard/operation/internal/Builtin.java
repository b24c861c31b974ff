package dev.gemmguard.operation.internal;

import dev.gemmguard.formula.internal.Domain;
import dev.gemmguard.formula.internal.Functions;
import dev.gemmguard.formula.internal.Moves;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.internal.Names;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A formula or a factorisation that has a name in layers, commands and Python.
 *
 * @param operands the inputs that it always has
 * @param standard the kinds of data and the sizes of its standard cases
 */
public record Builtin(
        String name,
        List<String> operands,
        List<String> results,
        List<String> options,
        Maker maker,
        Supplier<Stream<Standard>> standard) {
    /** Makes the operation from its first inputs' sizes and its options. */
    public interface Maker {
        Computation of(List<List<Integer>> sizes, Map<String, String> options);
    }

    /** One standard case. */
    public record Standard(String kind, String sizes) {}

    /** Below, between and above the usual sizes of a block. */
    private static final List<Integer> ORDERS = List.of(7, 33, 130);

    private static final double USUAL_EPSILON = 1e-5;
    private static final double USUAL_BASE = 10_000;

    public static final List<Builtin> ALL = List.of(
            formula("rms-norm", List.of("x", "weight"), List.of("epsilon", "residual", "one-plus-weight"), call -> {
                Node x = call.x;
                Node weight = call.perElement("weight");
                return Functions.rmsNorm(
                                call.has("residual")
                                        ? x.plus(call.likeX("residual")).mayBeStored()
                                        : x,
                                call.number("epsilon", USUAL_EPSILON))
                        .times(
                                call.has("one-plus-weight")
                                        ? weight.plus(1)
                                                .mayBeStored()
                                                .unless("the weight without its 1 +", "Add 1 to the weight.", weight)
                                        : weight.unless(
                                                "1 + weight",
                                                "If that is intended, state one-plus-weight.",
                                                weight.plus(1)));
            }),
            formula(
                    "layer-norm",
                    List.of("x", "weight", "bias"),
                    List.of("epsilon"),
                    call -> Functions.layerNorm(call.x, call.number("epsilon", USUAL_EPSILON))
                            .times(call.perElement("weight"))
                            .mayBeStored()
                            .plus(call.perElement("bias"))),
            unary("softmax", Functions::softmax),
            unary("log-softmax", Functions::logSoftmax),
            formula(
                    "cross-entropy",
                    List.of("logits", "target"),
                    List.of(),
                    call -> Functions.crossEntropy(call.x, call.perRow("target", Domain.INDEX))),
            formula("rope", List.of("x", "position"), List.of("base", "interleaved"), call -> {
                Node exponents = Node.range(call.x.length() / 2).times(-2).div(call.x.length());
                Node frequencies =
                        Node.of(call.number("base", USUAL_BASE)).pow(exponents).named("the frequencies");
                Node angles = call.perToken("position").times(frequencies).named("the angles");
                return Functions.rotate(call.x, angles, call.has("interleaved"));
            }),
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
            binary("squared-distance", "a", "b", Functions::squaredDistance),
            of(Factorisation.Method.SOLVE),
            of(Factorisation.Method.INVERSE),
            of(Factorisation.Method.LU),
            of(Factorisation.Method.CHOLESKY),
            of(Factorisation.Method.QR));

    private static Builtin of(Factorisation.Method method) {
        return new Builtin(
                Names.of(method),
                method.operands(),
                method.results(),
                List.of(Factorisation.DEFINITE),
                (sizes, given) -> Factorisation.of(method, sizes, given.containsKey(Factorisation.DEFINITE)),
                () -> Factorisation.KINDS.stream()
                        .flatMap(kind -> ORDERS.stream().map(order -> new Standard(kind, order + "x" + order))));
    }

    private static Builtin formula(
            String name, List<String> operands, List<String> options, Function<Call, Node> formula) {
        return new Builtin(
                name,
                operands,
                List.of("result"),
                options,
                (sizes, given) -> {
                    Call call = new Call(operands.get(0), sizes, given);
                    Node result = formula.apply(call);
                    return FormulaLayer.of(
                            name
                                    + call.spelt.stream().collect(Collectors.joining(":", ":", ""))
                                    + Options.spell(options, given),
                            call.inputs,
                            List.of(result));
                },
                () -> HardData.standard(List.of(), name.equals("rope") ? 2 : 1).stream()
                        .map(each -> new Standard(each.kind(), HardData.ROWS + "x" + each.length())));
    }

    private static Builtin unary(String name, UnaryOperator<Node> function) {
        return formula(name, List.of("x"), List.of(), call -> function.apply(call.x));
    }

    private static Builtin binary(String name, String first, String second, BinaryOperator<Node> function) {
        return formula(name, List.of(first, second), List.of(), call -> function.apply(call.x, call.likeX(second)));
    }

    public static Optional<Builtin> named(String name) {
        return ALL.stream()
                .filter(builtin -> builtin.name.equalsIgnoreCase(name.strip()))
                .findFirst();
    }

    /** The standard cases of a layer that is a bare name, with any options. */
    public static Optional<List<Case>> standardCases(String text) {
        String[] parts = text.split(",", 2);
        return named(parts[0])
                .map(builtin -> builtin.standard
                        .get()
                        .map(each -> Case.seeded(
                                each.kind(),
                                Computation.parse(
                                        builtin.name + ":" + each.sizes() + (parts.length > 1 ? "," + parts[1] : "")),
                                0))
                        .toList());
    }

    /** The sizes are those of the first inputs. Any others have their usual ones. */
    public Computation layer(List<List<Integer>> sizes, Map<String, String> given) {
        given.keySet().forEach(option -> Names.find(name + " option", option, options, each -> each));
        return maker.of(sizes, given);
    }

    /** Makes a formula's inputs as it asks for them. */
    public static final class Call {
        private final Node x;
        private final List<List<Integer>> sizes;
        private final Map<String, String> options;
        private final List<Node> inputs = new ArrayList<>();
        private final List<String> spelt = new ArrayList<>();

        private Call(String first, List<List<Integer>> sizes, Map<String, String> options) {
            this.sizes = sizes;
            this.options = options;
            x = Node.input(0, first, Domain.REAL, 0, sizes.get(0));
            inputs.add(x);
            spelt.add(Sizes.spell(x.sizes));
        }

        private boolean has(String option) {
            return options.containsKey(option);
        }

        private double number(String option, double usual) {
            return Options.number(options, option).orElse(usual);
        }

        /** A file may hold a vector as a row or as a column. Any other sizes must broadcast. */
        private Node input(String name, Domain domain, List<Integer> usual) {
            List<Integer> given = inputs.size() < sizes.size() ? sizes.get(inputs.size()) : usual;
            boolean isUsual = Sizes.squeezed(given).equals(Sizes.squeezed(usual));
            if (!isUsual) {
                inputs.subList(spelt.size(), inputs.size()).forEach(earlier -> spelt.add(Sizes.spell(earlier.sizes)));
                spelt.add(Sizes.spell(given));
            }
            inputs.add(Node.input(inputs.size(), name, domain, x.length(), isUsual ? usual : given));
            return inputs.get(inputs.size() - 1);
        }

        private Node likeX(String name) {
            return input(name, Domain.REAL, x.sizes);
        }

        private Node perElement(String name) {
            return input(name, Domain.REAL, List.of(x.length()));
        }

        private Node perRow(String name, Domain domain) {
            return input(name, domain, x.rank() > 1 ? Sizes.withoutLast(x.sizes, 1) : List.of(1));
        }

        private Node perToken(String name) {
            return Moves.unsqueeze(input(name, Domain.POSITION, List.of(Sizes.fromEnd(x.sizes, 2))), -1);
        }
    }
}
