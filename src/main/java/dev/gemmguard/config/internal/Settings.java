package dev.gemmguard.config.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.Recipe;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/** The value of every {@link Setting}. */
public record Settings(Map<Setting, String> values) {
    public static final Settings USUAL = new Settings(Map.of());

    /** Reads the settings, and refuses a misspelt key among {@code keys}, which would otherwise be ignored silently. */
    public static Settings from(Function<String, Optional<String>> source, Collection<String> keys) {
        keys.stream()
                .filter(key -> key.startsWith(Setting.PREFIX) && !key.equals("gemmguard.version"))
                .forEach(key -> Names.find("setting", key, List.of(Setting.values()), Setting::key));
        Settings settings = USUAL;
        for (Setting setting : Setting.values()) {
            Optional<String> value = source.apply(setting.key());
            settings = value.isPresent() ? settings.with(setting, value.get().strip()) : settings;
        }
        return settings;
    }

    public static Settings fromSystemProperties() {
        return from(
                key -> Optional.ofNullable(System.getProperty(key)),
                System.getProperties().stringPropertyNames());
    }

    public Settings with(Setting setting, String value) {
        if (setting.usual.equals("false") && !value.matches("(?i)|true|false")) {
            throw new GemmGuardException(setting.key() + " must be true or false, not " + Text.quote(value));
        }
        if (setting == Setting.DEVICE && !value.matches("(cuda:|xpu:)?\\d{1,4}|cpu|cuda|mps|xpu")) {
            throw new GemmGuardException(setting.key()
                    + " must be a device's number, from 0, or one of PyTorch's names such as cpu, cuda:1 or mps, not "
                    + Text.quote(value));
        }
        if (setting == Setting.TIMEOUT && !value.matches("[1-9]\\d{0,5}")) {
            throw new GemmGuardException(
                    setting.key() + " must be a whole number of seconds, from 1, not " + Text.quote(value));
        }
        Map<Setting, String> changed = new EnumMap<>(Setting.class);
        changed.putAll(values);
        changed.put(setting, value);
        return new Settings(changed);
    }

    public String get(Setting setting) {
        return values.getOrDefault(setting, setting.usual);
    }

    public Optional<String> optional(Setting setting) {
        return Optional.of(get(setting)).filter(value -> !value.isEmpty());
    }

    /** An empty value is off, so that an unset shell variable cannot turn on recording. */
    public boolean isOn(Setting setting) {
        return get(setting).equalsIgnoreCase("true");
    }

    public Path path(Setting setting) {
        return Path.of(get(setting));
    }

    public List<String> list(Setting setting) {
        return Arrays.stream(get(setting).split(",", -1))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
    }

    public List<Recipe> modes() {
        return list(Setting.MODE).stream().map(Recipe::parse).toList();
    }

    public boolean selects(Recipe mode) {
        return modes().isEmpty() || modes().contains(mode);
    }

    public boolean selectsCase(String name) {
        return optional(Setting.CASE).map(name::equals).orElse(true);
    }
}
