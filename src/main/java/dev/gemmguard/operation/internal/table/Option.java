package dev.gemmguard.operation.internal.table;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Optional;
import java.util.function.DoublePredicate;
import java.util.function.Function;

/**
 * One option of an operation. Every front hands its value over as text, which is empty where only the name was given.
 *
 * @param label what stands for its value in the command line's help
 * @param reader gives the value, or nothing for a text that switches the option off
 */
public record Option<T>(
        String name, Takes takes, Front front, String label, String help, Function<String, Optional<T>> reader) {
    /** What follows the option on the command line. A tensor is one more input of the operation. */
    public enum Takes {
        NOTHING,
        VALUE,
        TENSOR
    }

    /** Where it can be given. Some things that a layer's text must state are known from the tensors, and the reverse. */
    public enum Front {
        ANY,
        TEXT,
        TENSORS
    }

    private static final String DECIMAL = "(?i)[+-]?(\\d+\\.?\\d*|\\.\\d+)(e[+-]?\\d{1,3})?";

    static Option<Boolean> flag(String name, String help) {
        return new Option<>(name, Takes.NOTHING, Front.ANY, "", help, text -> readFlag(name, text));
    }

    /** A flag that may name one of its choices. Alone, it means the first. */
    static Option<String> flag(String name, List<String> choices, String help) {
        return new Option<>(
                name,
                Takes.NOTHING,
                Front.ANY,
                "",
                help,
                text -> isOnOrOff(text)
                        ? readFlag(name, text).map(unused -> choices.get(0))
                        : Optional.of(Names.find("value of " + name, text, choices, choice -> choice)));
    }

    /** An input whose sizes follow from the others'. */
    static Option<Boolean> input(String name, String help) {
        return new Option<>(name, Takes.TENSOR, Front.ANY, "FILE", help, text -> readFlag(name, text));
    }

    /** An input whose sizes a layer's text may state. There are none where it does not. */
    static Option<List<Integer>> sizedInput(String name, String help) {
        return new Option<>(name, Takes.TENSOR, Front.ANY, "FILE", help, text -> switch (text) {
            case "", "true" -> Optional.of(List.of());
            case "false" -> Optional.empty();
            default -> Optional.of(SizeFields.read(text).orElseThrow(() -> refusal(name, "sizes such as 3x1x5", text)));
        });
    }

    static <T> Option<T> of(String name, String label, String help, Function<String, T> reader) {
        return new Option<>(name, Takes.VALUE, Front.ANY, label, help, reader.andThen(Optional::of));
    }

    static Option<Double> number(String name, String label, String help) {
        return of(name, label, help, text -> readNumber(name, text, "a number", number -> true));
    }

    static Option<Double> magnitude(String name, String label, String help) {
        return of(
                name,
                label,
                help,
                text -> readNumber(name, text, "a number that is not negative", number -> number >= 0));
    }

    static Option<Integer> count(String name, String help) {
        return of(name, "N", help, text -> (int) readNumber(
                name, text, "a whole number, 1 or more", number -> number >= 1 && number == Math.rint(number)));
    }

    /** Vertical, then horizontal: one number for both, {@code 2x1}, or {@code (2, 1)} as Python prints it. */
    static Option<List<Integer>> pair(String name) {
        return of(name, "N", "one number, or two as in 2x1.", text -> {
            List<Integer> numbers = SizeFields.read(
                            text.replaceAll("[()\\s]", "").replace(',', 'x'))
                    .filter(read -> read.size() <= 2)
                    .orElseThrow(() -> refusal(name, "a number or a pair such as 2x1", text));
            return List.of(numbers.get(0), Sizes.fromEnd(numbers, 1));
        });
    }

    Option<T> onlyIn(Front only) {
        return new Option<>(name, takes, only, label, help, reader);
    }

    private static boolean isOnOrOff(String text) {
        return text.matches("|true|false|1|0");
    }

    private static Optional<Boolean> readFlag(String name, String text) {
        if (!isOnOrOff(text)) {
            throw refusal(name, "no value, or true or false", text);
        }
        return text.matches("false|0") ? Optional.empty() : Optional.of(true);
    }

    private static double readNumber(String name, String text, String wanted, DoublePredicate isAllowed) {
        double number = text.strip().matches(DECIMAL) ? Double.parseDouble(text) : Double.NaN;
        if (!Double.isFinite(number) || !isAllowed.test(number)) {
            throw refusal(name, wanted, text);
        }
        return number;
    }

    private static GemmGuardException refusal(String name, String wanted, String text) {
        return new GemmGuardException(name + " takes " + wanted + ", not " + Text.quote(text));
    }
}
