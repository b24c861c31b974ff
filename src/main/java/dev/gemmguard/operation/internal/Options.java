package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.stream.Collectors;

/** The options of a formula, by name. One without a value has the empty text. */
final class Options {
    private Options() {}

    static OptionalDouble number(Map<String, String> options, String name) {
        String text = options.get(name);
        if (text == null) {
            return OptionalDouble.empty();
        }
        if (!text.strip().matches("(?i)(\\d+\\.?\\d*|\\.\\d+)(e[+-]?\\d{1,2})?")) {
            throw new GemmGuardException(name + " takes a number that is not negative, not " + Text.quote(text));
        }
        return OptionalDouble.of(Double.parseDouble(text));
    }

    /** In one order and one spelling, because it keys goldens. */
    static String spell(List<String> names, Map<String, String> options) {
        return names.stream()
                .filter(options::containsKey)
                .map(name -> "," + name
                        + ("".equals(options.get(name))
                                ? ""
                                : "=" + Text.digits(number(options, name).orElseThrow(), 12)))
                .collect(Collectors.joining());
    }
}
