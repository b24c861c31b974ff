package dev.gemmguard.operation.internal.table;

import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The options that one operation was given. Each has been checked against the operation's row. */
public final class Options {
    private final List<Option<?>> known;
    private final Map<String, String> texts = new HashMap<>();

    Options(String operation, List<Option<?>> known, Map<String, String> given) {
        this.known = known;
        given.forEach((name, text) -> {
            Option<?> option = Names.find(operation + " option", name, known, Option::name);
            if (option.reader().apply(text).isPresent()) {
                texts.put(option.name(), text);
            }
        });
    }

    public <T> Optional<T> get(Option<T> option) {
        return Optional.ofNullable(texts.get(option.name())).flatMap(option.reader());
    }

    public boolean has(Option<?> option) {
        return texts.containsKey(option.name());
    }

    /** Those that add an input, in the order in which the inputs follow the operands. */
    public List<Option<?>> inputs() {
        return known.stream()
                .filter(option -> option.takes() == Option.Takes.TENSOR && has(option))
                .toList();
    }

    /** Flags and numbers, in one order and one spelling, because the text keys goldens. */
    String spell() {
        StringBuilder spelt = new StringBuilder();
        for (Option<?> option : known) {
            get(option)
                    .ifPresent(value -> spelt.append(',')
                            .append(option.name())
                            .append(value instanceof Double number ? "=" + Text.digits(number, 12) : ""));
        }
        return spelt.toString();
    }
}
