package dev.gemmguard.config.internal;

import dev.gemmguard.precision.internal.Recipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** A tolerance profile with everything that it extends, as rules of which the later win. */
public record Profile(String name, List<Rule> rules) {
    static final List<String> PACKAGED = List.of("default", "strict", "pytorch");
    private static final Map<String, Profile> LOADED = new ConcurrentHashMap<>();

    /** The profile of a project that names none, if the working folder has it. */
    private static final String PROJECT = "gemmguard.toml";

    /** A path to a TOML file, or a name: first in {@code tolerance-profiles/}, then among the packaged profiles. */
    public static Profile load(String nameOrPath) {
        return ProfileParser.resolve(
                !nameOrPath.isEmpty() ? nameOrPath : Files.isRegularFile(Path.of(PROJECT)) ? PROJECT : "default",
                Path.of("tolerance-profiles"),
                List.of());
    }

    public static Profile packaged(String name) {
        Profile known = LOADED.get(name);
        if (known == null) {
            known = ProfileParser.packaged(name);
            LOADED.put(name, known);
        }
        return known;
    }

    public Profile with(Rule override) {
        return new Profile(
                name, Stream.concat(rules.stream(), Stream.of(override)).toList());
    }

    /** A preset's limits also hold for the modes that are spelt from it. */
    public Tolerance tolerance(Recipe mode, String subject, int k) {
        Map<Limit, Double> limits = new EnumMap<>(Limit.class);
        List<String> reasons = new ArrayList<>();
        // Overrides go last, or a profile's general limits would undo the exceptions that it inherits.
        for (Rule rule : rules.stream().sorted(Comparator.comparing(Rule::rank)).toList()) {
            if (rule.applies(mode, subject, k)) {
                limits.putAll(rule.limits());
                Optional.ofNullable(rule.reason()).ifPresent(reasons::add);
            }
        }
        return new Tolerance(name, limits, reasons);
    }
}
