package dev.gemmguard.internal;

/** Opens public types for the engine, so that they need no public method that shows an internal type. */
public final class Handles {
    private Handles() {}

    public static <T> T open(Handle<T> handle) {
        return handle.value;
    }
}
