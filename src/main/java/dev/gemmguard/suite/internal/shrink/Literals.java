package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Writes inputs as code that can be pasted. */
public enum Literals {
    JAVA,
    PYTHON;

    /** With more values that differ than this, an example is no help. */
    private static final int MOST_VALUES = 80;

    /** So many values are listed even if most are alike. */
    private static final int ALWAYS_LISTED = 12;

    /** An input's name, and in Python its tensor's type. */
    public record Variable(String name, String type, boolean isWhole, FloatFormat format) {}

    /** The fewest digits that give the value back. */
    public static String shortest(double value, boolean isWide) {
        if (value == 0 || !Double.isFinite(value)) {
            return Double.toString(value).replace(".0", "");
        }
        for (int digits = 1; ; digits++) {
            String text = Text.digits(value, digits);
            if ((isWide ? Double.parseDouble(text) : Float.parseFloat(text)) == (isWide ? value : (float) value)) {
                return text;
            }
        }
    }

    /** Empty if an input has too many values. */
    Optional<List<String>> declare(List<Variable> variables, List<Shaped> inputs) {
        List<String> lines = new ArrayList<>();
        for (int input = 0; input < inputs.size(); input++) {
            double[] values = inputs.get(input).values().toDoubles();
            double commonest = commonest(values);
            int[] others = IntStream.range(0, values.length)
                    .filter(at -> Double.compare(values[at], commonest) != 0)
                    .toArray();
            boolean isSparse = values.length > ALWAYS_LISTED && others.length <= values.length / 4;
            if ((isSparse ? others.length : values.length) > MOST_VALUES) {
                return Optional.empty();
            }
            Variable variable = variables.get(input);
            lines.add(
                    isSparse
                            ? filled(variable, inputs.get(input), commonest, others)
                            : listed(variable, inputs.get(input)));
        }
        return Optional.of(lines);
    }

    private static double commonest(double[] values) {
        Map<Double, Long> counts = DoubleStream.of(values)
                .boxed()
                .collect(Collectors.groupingBy(value -> value, TreeMap::new, Collectors.counting()));
        return Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
    }

    private String listed(Variable variable, Shaped input) {
        String values = DoubleStream.of(input.values().toDoubles())
                .mapToObj(value -> number(value, variable))
                .collect(Collectors.joining(", "));
        if (this == JAVA) {
            return variable.type() + "[] " + identifier(variable) + " = {" + values + "};";
        }
        String view = input.sizes().size() == 1 ? "" : ".view(" + shape(input) + ")";
        return identifier(variable) + " = torch.tensor([" + values + "], dtype=" + variable.type() + ")" + view;
    }

    private String filled(Variable variable, Shaped input, double commonest, int[] others) {
        String name = identifier(variable);
        String fill = number(commonest, variable);
        List<String> statements = new ArrayList<>();
        if (this == PYTHON) {
            statements.add(name + " = torch.full(" + shape(input) + ", " + fill + ", dtype=" + variable.type() + ")");
        } else {
            statements.add(variable.type() + "[] " + name + " = new " + variable.type() + "["
                    + input.values().size() + "]");
            if (Double.compare(commonest, 0) != 0) {
                statements.add("java.util.Arrays.fill(" + name + ", " + fill + ")");
            }
        }
        for (int at : others) {
            statements.add(name + (this == PYTHON ? ".view(-1)[" : "[") + at + "] = "
                    + number(input.values().at(at), variable));
        }
        return String.join("; ", statements) + (this == JAVA ? ";" : "");
    }

    private static String shape(Shaped input) {
        return input.sizes().toString();
    }

    /** An input may have any name, such as "input 0". */
    private String identifier(Variable variable) {
        String name = variable.name().replaceAll("[^\\p{L}\\p{Nd}_]+", "_");
        return name.isEmpty() || Character.isDigit(name.charAt(0)) ? "_" + name : name;
    }

    private String number(double value, Variable variable) {
        boolean isWide = variable.format() == FloatFormat.FP64;
        String text = shortest(value, isWide);
        if (!Double.isFinite(value)) {
            String constant = Double.isNaN(value) ? "NaN" : value > 0 ? "POSITIVE_INFINITY" : "NEGATIVE_INFINITY";
            return this == JAVA ? (isWide ? "Double." : "Float.") + constant : "float(\"" + text + "\")";
        }
        String real = text.matches("-?\\d+") && !variable.isWhole() && (this == PYTHON || isWide) ? text + ".0" : text;
        return this == JAVA && !isWide ? real + "f" : real;
    }

    String comment(String text) {
        return (this == JAVA ? "// " : "# ") + text.replaceAll("\\R", " ");
    }
}
