package dev.gemmguard.code.internal.values;

import java.lang.reflect.Modifier;
import java.math.MathContext;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Copies the JDK's own objects, whose fields are closed. */
final class JdkValues {
    private JdkValues() {}

    static boolean isImmutable(Object value) {
        boolean isNumber =
                value instanceof Number && !value.getClass().getName().startsWith("java.util.");
        return Fields.isOfJdk(value.getClass())
                && (isNumber
                        || value.getClass() == Object.class
                        || Stream.of(
                                        String.class,
                                        Boolean.class,
                                        Character.class,
                                        Enum.class,
                                        MathContext.class,
                                        Path.class,
                                        Duration.class,
                                        Locale.class)
                                .anyMatch(type -> type.isInstance(value)));
    }

    /** Empty for a kind of object that has no copy. */
    static Optional<Object> copy(Object value, Copier copier, String place) {
        if (value instanceof List<?> list && isReplaceable(value, ArrayList.class)) {
            return Optional.of(filled(list, new ArrayList<>(), copier, place));
        } else if (value instanceof Set<?> set && isReplaceable(value, LinkedHashSet.class)) {
            return Optional.of(filled(set, new LinkedHashSet<>(), copier, place));
        } else if (value instanceof Map<?, ?> map && isReplaceable(value, LinkedHashMap.class)) {
            Map<@Nullable Object, @Nullable Object> copy = copier.remember(value, new LinkedHashMap<>());
            map.forEach((key, each) -> copy.put(copier.copy(key, place), copier.copy(each, place)));
            return Optional.of(copy);
        } else if (value instanceof BitSet bits) {
            return Optional.of(bits.clone());
        }
        return Optional.empty();
    }

    /** Whether any variable that holds the value can hold such a copy too. None has a type that is not public. */
    private static boolean isReplaceable(Object value, Class<?> copy) {
        return value.getClass().isAssignableFrom(copy)
                || !Modifier.isPublic(value.getClass().getModifiers());
    }

    private static Collection<@Nullable Object> filled(
            Collection<?> original, Collection<@Nullable Object> copy, Copier copier, String place) {
        copier.remember(original, copy);
        original.forEach(each -> copy.add(copier.copy(each, place)));
        return copy;
    }
}
