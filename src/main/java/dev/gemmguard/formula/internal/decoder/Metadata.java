package dev.gemmguard.formula.internal.decoder;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** A model's settings. It notes which keys are read, since any other may change the mathematics unseen. */
final class Metadata {
    private static final int LARGEST_COUNT = 1 << 30;

    private final Path file;
    private final String prefix;
    private final JsonNode values;
    private final JsonNode defaults;
    private final Set<String> read = new HashSet<>();
    private final List<Metadata> nested = new ArrayList<>();

    /** The prefix is what messages put before a key. */
    Metadata(Path file, String prefix, JsonNode values, JsonNode defaults) {
        this.file = file;
        this.prefix = prefix;
        this.values = values;
        this.defaults = defaults;
    }

    /** A key that is there as null has no default. */
    private Optional<JsonNode> find(String key) {
        read.add(key);
        return Optional.ofNullable(values.has(key) ? values.get(key) : defaults.get(key))
                .filter(value -> !value.isNull());
    }

    private Optional<JsonNode> find(String key, Predicate<JsonNode> fits, String kind) {
        Optional<JsonNode> found = find(key);
        if (found.isPresent() && !fits.test(found.get())) {
            throw error(
                    key, "must be " + kind + ", not " + Text.quote(found.get().toString()));
        }
        return found;
    }

    boolean has(String key) {
        return find(key).isPresent();
    }

    Optional<Integer> count(String key) {
        return find(key, Metadata::isCount, "a whole number from 0 to 2^30").map(JsonNode::asInt);
    }

    private static boolean isCount(JsonNode value) {
        double number = value.asDouble();
        return value.isNumber() && number == Math.rint(number) && number >= 0 && number <= LARGEST_COUNT;
    }

    int positiveCount(String key) {
        return count(key).filter(count -> count > 0).orElseThrow(() -> error(key, "must be given, and be above 0"));
    }

    Optional<Double> number(String key) {
        return find(key, Metadata::isNumber, "a finite number that is not negative")
                .map(JsonNode::asDouble);
    }

    private static boolean isNumber(JsonNode value) {
        return value.isNumber() && value.asDouble() >= 0 && Double.isFinite(value.asDouble());
    }

    double positive(String key) {
        return number(key).filter(number -> number > 0).orElseThrow(() -> error(key, "must be given, and be above 0"));
    }

    Optional<Boolean> flag(String key) {
        return find(key, JsonNode::isBoolean, "true or false").map(JsonNode::asBoolean);
    }

    Optional<String> word(String key) {
        return find(key, JsonNode::isTextual, "a text").map(JsonNode::asText);
    }

    Optional<List<JsonNode>> list(String key, int length) {
        return find(key, value -> value.isArray() && value.size() == length, "a list of " + length)
                .map(value -> value.valueStream().toList());
    }

    double[] factors(String key, int length) {
        return list(key, length)
                .filter(all -> all.stream().allMatch(value -> isNumber(value) && value.asDouble() > 0))
                .orElseThrow(() -> error(key, "must be a list of " + length + " numbers above 0"))
                .stream()
                .mapToDouble(JsonNode::asDouble)
                .toArray();
    }

    Optional<Metadata> within(String key) {
        Optional<Metadata> inner = find(key, JsonNode::isObject, "an object")
                .map(object -> new Metadata(file, prefix + key + ".", object, JsonNodeFactory.instance.objectNode()));
        inner.ifPresent(nested::add);
        return inner;
    }

    /** For a key that is understood only where it says what is done anyway. False counts as 0, and true as 1. */
    void allowOnly(String key, int usual) {
        find(key)
                .filter(value -> !(value.isNumber() || value.isBoolean())
                        || (value.isBoolean() ? value.asInt() : value.asDouble()) != usual)
                .ifPresent(value -> {
                    throw error(key, "is " + value + ", which is not covered");
                });
    }

    /** A key that is null sets nothing. */
    void requireUnderstood(Pattern withoutEffect) {
        for (Map.Entry<String, JsonNode> entry : values.properties()) {
            if (!read.contains(entry.getKey())
                    && !entry.getValue().isNull()
                    && !withoutEffect.matcher(entry.getKey()).matches()) {
                throw error(
                        entry.getKey(),
                        "is not understood, and may change the mathematics. If it does not, leave it out of a copy");
            }
        }
        nested.forEach(inner -> inner.requireUnderstood(withoutEffect));
    }

    GemmGuardException error(String key, String cause) {
        return new GemmGuardException(file + ": the key " + Text.quote(prefix + key) + " " + cause);
    }
}
