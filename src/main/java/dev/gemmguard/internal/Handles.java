package dev.gemmguard.internal;

import java.lang.reflect.Constructor;
import java.util.stream.Stream;

/** Opens public types for the engine, so that they need no public method that shows an internal type. */
public final class Handles {
    private static final ClassValue<Constructor<?>> FROM_VALUE = new ClassValue<>() {
        @Override
        protected Constructor<?> computeValue(Class<?> type) {
            Constructor<?> constructor = Stream.of(type.getDeclaredConstructors())
                    .filter(each -> each.getParameterCount() == 1)
                    .findFirst()
                    .orElseThrow();
            constructor.setAccessible(true);
            return constructor;
        }
    };

    private Handles() {}

    public static <T> T open(Handle<T> handle) {
        return handle.value;
    }

    /** The other way round, through the public type's private constructor from its value. */
    public static <T, H extends Handle<T>> H wrap(Class<H> type, T value) {
        try {
            return type.cast(FROM_VALUE.get(type).newInstance(value));
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type + " has no constructor from its value", e);
        }
    }
}
