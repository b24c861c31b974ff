package dev.gemmguard.internal;

import java.lang.reflect.Constructor;

/** Opens public types for the engine, so that they need no public method that shows an internal type. */
public final class Handles {
    private Handles() {}

    public static <T> T open(Handle<T> handle) {
        return handle.value;
    }

    /** The other way round, through the public type's private constructor from its value. */
    public static <T, H extends Handle<T>> H wrap(Class<H> type, T value) {
        try {
            Constructor<H> constructor = type.getDeclaredConstructor(value.getClass());
            constructor.setAccessible(true);
            return constructor.newInstance(value);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(type + " has no constructor from its value", e);
        }
    }
}
