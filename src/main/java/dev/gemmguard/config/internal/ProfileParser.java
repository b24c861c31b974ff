package dev.gemmguard.config.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/** Reads one profile's TOML, and refuses anything that it does not understand. */
final class ProfileParser {
    private static final long VERSION = 1;
    private static final List<String> LIMITS =
            Arrays.stream(Limit.values()).map(Limit::toString).toList();
    private static final List<String> SCOPE = List.of("reason", "mode", "backend", "min-k", "max-k");

    private final String source;
    private final TomlParseResult root;

    private ProfileParser(String source, String text) {
        this.source = source;
        root = Toml.parse(text);
        if (root.hasErrors()) {
            TomlParseError first = root.errors().get(0);
            throw new GemmGuardException(
                    source + ":" + first.position().line() + ": not valid TOML: " + first.getMessage());
        }
        long version = whole(root, "version", VERSION);
        if (version > VERSION) {
            throw error(
                    root,
                    "version",
                    "format version " + version + " is newer than this GemmGuard reads (" + VERSION
                            + "); upgrade GemmGuard");
        }
        onlyKeys(root, List.of("version", "extends", "all", "modes", "override"));
    }

    static Profile packaged(String name) {
        ProfileParser parser = new ProfileParser(name, Disk.resource("/dev/gemmguard/profiles/" + name + ".toml"));
        return parser.profile(
                name,
                name.equals("default") ? List.of() : Profile.packaged("default").rules());
    }

    static Profile resolve(String nameOrPath, Path folder, List<Path> children) {
        boolean isPath = nameOrPath.matches("(?is).*([/\\\\].*|\\.toml)");
        Path file = (!isPath
                        ? folder.resolve(nameOrPath + ".toml")
                        : children.isEmpty() ? Path.of(nameOrPath) : folder.resolve(nameOrPath))
                .normalize();
        boolean isChild = children.contains(file.toAbsolutePath());
        // A project's own default.toml extends the packaged one.
        if (!isPath && Profile.PACKAGED.contains(nameOrPath) && (isChild || !Files.exists(file))) {
            return Profile.packaged(nameOrPath);
        }
        if (isChild) {
            throw new GemmGuardException(file + " extends itself");
        }
        if (!isPath && !Files.exists(file)) {
            Stream<String> local = Disk.list(folder, ".toml").stream().map(ProfileParser::nameOf);
            throw new GemmGuardException(Names.unknown(
                    "profile",
                    nameOrPath,
                    Stream.concat(Profile.PACKAGED.stream(), local).distinct().toList()));
        }
        ProfileParser parser = new ProfileParser(file.toString(), Disk.read(file));
        String parent = Objects.requireNonNullElse(parser.text(parser.root, "extends"), "default");
        List<Path> chain = Stream.concat(children.stream(), Stream.of(file.toAbsolutePath()))
                .toList();
        return parser.profile(
                nameOf(file),
                parser.at(parser.root, "extends", () -> resolve(parent, file.resolveSibling(""), chain))
                        .rules());
    }

    private static String nameOf(Path file) {
        return String.valueOf(file.getFileName()).replaceFirst("(?i)\\.toml$", "");
    }

    private Profile profile(String name, List<Rule> inherited) {
        List<Rule> rules = new ArrayList<>(inherited);
        table(root, "all").ifPresent(all -> rules.add(general(null, all)));
        table(root, "modes").ifPresent(modes -> {
            for (String key : modes.keySet()) {
                rules.add(general(
                        at(modes, key, () -> Recipe.parse(key)),
                        table(modes, key).orElseThrow()));
            }
        });
        Object overrides = root.get("override");
        if (overrides != null) {
            if (!(overrides instanceof TomlArray array)
                    || !array.toList().stream().allMatch(TomlTable.class::isInstance)) {
                throw error(root, "override", "write each override under [[override]], with two brackets");
            }
            for (int index = 0; index < array.size(); index++) {
                rules.add(override(
                        array.getTable(index), array.inputPositionOf(index).line()));
            }
        }
        return new Profile(name, List.copyOf(rules));
    }

    private Rule general(@Nullable Recipe mode, TomlTable table) {
        onlyKeys(table, LIMITS);
        if (table.contains(Limit.PROBE.toString())) {
            throw error(table, Limit.PROBE.toString(), "probe belongs under [[override]], with a reason");
        }
        return new Rule(mode, null, 1, Long.MAX_VALUE, limits(table), null);
    }

    private Rule override(TomlTable table, int line) {
        onlyKeys(table, Stream.concat(SCOPE.stream(), LIMITS.stream()).toList());
        String reason = text(table, "reason");
        if (reason == null || reason.isBlank()) {
            throw new GemmGuardException(source + ":" + line
                    + ": an override needs a reason, as in reason = \"splits k and reduces in fp16\"");
        }
        Map<Limit, Double> limits = limits(table);
        if (limits.isEmpty()) {
            throw new GemmGuardException(source + ":" + line + ": this override sets no limit");
        }
        long minK = whole(table, "min-k", 1);
        long maxK = whole(table, "max-k", Long.MAX_VALUE);
        if (minK > maxK) {
            throw error(table, "max-k", "max-k is below min-k, so the override could never apply");
        }
        String mode = text(table, "mode");
        return new Rule(
                mode == null ? null : at(table, "mode", () -> Recipe.parse(mode)),
                text(table, "backend"),
                minK,
                maxK,
                limits,
                reason);
    }

    private Map<Limit, Double> limits(TomlTable table) {
        Map<Limit, Double> limits = new EnumMap<>(Limit.class);
        for (Limit limit : Limit.values()) {
            Object value = table.get(List.of(limit.toString()));
            if (value instanceof Boolean on && limit.range == Limit.Range.SWITCH) {
                limits.put(limit, on ? 1.0 : 0.0);
            } else if (value instanceof Number number && limit.range.contains(number.doubleValue())) {
                limits.put(limit, number.doubleValue());
            } else if (value != null) {
                throw error(
                        table,
                        limit.toString(),
                        limit + " must be " + limit.range.description + ", not "
                                + (value instanceof String ? "the text " : "") + Text.quote(value.toString()));
            }
        }
        return limits;
    }

    private void onlyKeys(TomlTable table, List<String> valid) {
        for (String key : table.keySet()) {
            if (!valid.contains(key)) {
                throw error(
                        table,
                        key,
                        LIMITS.contains(key)
                                ? key + " belongs under [all], [modes.NAME] or [[override]]"
                                : Names.unknown("key", key, valid));
            }
        }
    }

    private Optional<TomlTable> table(TomlTable parent, String key) {
        return Optional.ofNullable(typed(parent, key, TomlTable.class, "a table, in brackets"));
    }

    private @Nullable String text(TomlTable table, String key) {
        return typed(table, key, String.class, "text in quotes");
    }

    private long whole(TomlTable table, String key, long absent) {
        long value = Objects.requireNonNullElse(typed(table, key, Long.class, "a whole number"), absent);
        if (value < 1) {
            throw error(table, key, key + " must be at least 1");
        }
        return value;
    }

    private <T> @Nullable T typed(TomlTable table, String key, Class<T> type, String expected) {
        Object value = table.get(List.of(key));
        if (value != null && !type.isInstance(value)) {
            throw error(table, key, key + " must be " + expected);
        }
        return type.cast(value);
    }

    private <T> T at(TomlTable table, String key, Supplier<T> step) {
        try {
            return step.get();
        } catch (GemmGuardException e) {
            throw error(table, key, String.valueOf(e.getMessage()));
        }
    }

    private GemmGuardException error(TomlTable table, String key, String cause) {
        TomlPosition position = table.inputPositionOf(List.of(key));
        return new GemmGuardException(source + (position == null ? "" : ":" + position.line()) + ": " + cause);
    }
}
