package dev.gemmguard.internal;

import org.jspecify.annotations.Nullable;

/** The base of a public type that stands for an internal value. Only {@link Handles} can reach that value. */
public abstract class Handle<T> {
    final T value;

    protected Handle(T value) {
        this.value = value;
    }

    @Override
    public final boolean equals(@Nullable Object other) {
        return other instanceof Handle<?> that && getClass() == that.getClass() && value.equals(that.value);
    }

    @Override
    public final int hashCode() {
        return value.hashCode();
    }
}
