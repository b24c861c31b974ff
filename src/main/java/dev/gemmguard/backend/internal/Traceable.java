package dev.gemmguard.backend.internal;

import dev.gemmguard.backend.Origin;

/** A kernel that can say what it runs on, even when it is handed around without its back end. */
public interface Traceable {
    Origin origin();

    String details();
}
