package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Text;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The options for one product, the fastest first, and the limit that they are held to. */
public record Advised(String product, double bits, List<Choice> options, List<String> notes) {
    public boolean meets(Choice option) {
        return option.effectiveBits() >= bits;
    }

    /** The fastest that meets the limit. Of equally fast ones, the most accurate is first. */
    public Optional<Choice> recommended() {
        return options.stream().filter(this::meets).findFirst();
    }

    private static String speed(Choice option) {
        return Double.isNaN(option.speedup())
                ? "-"
                : Text.factor(option.speedup()) + (option.isMeasured() ? " measured" : " published");
    }

    public Map<String, Object> json() {
        Map<String, Object> json = new LinkedHashMap<>();
        json.put("status", (recommended().isPresent() ? Status.PASSED : Status.FAILED).toString());
        json.put(
                "recommended",
                recommended()
                        .<Object>map(option -> option.mode().toString())
                        .orElse(Json.mapper().nullNode()));
        json.put("shape", product);
        json.put("bits", bits);
        json.put(
                "modes",
                options.stream()
                        .map(option -> {
                            Map<String, Object> row = new TreeMap<>(Map.of(
                                    "mode",
                                    option.mode().toString(),
                                    "origin",
                                    option.origin().toString(),
                                    "meets",
                                    meets(option),
                                    "effectiveBits",
                                    option.effectiveBits(),
                                    "rmsRelative",
                                    option.rmsRelative(),
                                    "maxRelative",
                                    option.maxRelative(),
                                    "range",
                                    option.range(),
                                    "bytes",
                                    option.bytes(),
                                    "speedup",
                                    option.speedup(),
                                    "speedupSource",
                                    option.isMeasured() ? "measured" : "published"));
                            row.values().removeIf(value -> value instanceof Double figure && !Double.isFinite(figure));
                            return row;
                        })
                        .toList());
        json.put("notes", notes);
        return json;
    }

    @Override
    public String toString() {
        String limit = Text.digits(bits, 3) + " effective bits";
        return Text.table(
                        Stream.concat(
                                        Stream.of(List.of(
                                                "mode", "bits", "RMS rel", "memory", "speed-up", "limit", "range")),
                                        options.stream()
                                                .map(option -> List.of(
                                                        option.mode().toString(),
                                                        Text.fixed(Math.floor(10 * option.effectiveBits()) / 10, 1),
                                                        Text.sci(option.rmsRelative()),
                                                        Text.bytes(option.bytes()),
                                                        speed(option),
                                                        meets(option) ? "met" : "no",
                                                        String.join("; ", option.range()))))
                                .toList(),
                        Set.of(1, 2, 3, 4))
                + notes.stream().map(note -> "Note: " + note + "\n").collect(Collectors.joining("", "\n", "\n"))
                + recommended()
                        .map(option -> "Recommended for " + product + ": " + option.mode() + ", the fastest that keeps "
                                + limit + ".")
                        .orElse("No mode keeps " + limit + " on " + product + ".");
    }

    public Advised noting(String note) {
        return new Advised(
                product,
                bits,
                options,
                Stream.concat(notes.stream(), Stream.of(note)).toList());
    }
}
