package dev.gemmguard.internal;

/** The base of a public type that stands for an internal value. Only {@link Handles} can reach that value. */
public abstract class Handle<T> {
    final T value;

    protected Handle(T value) {
        this.value = value;
    }
}
