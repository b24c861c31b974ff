package dev.gemmguard.backend;

import dev.gemmguard.internal.Names;

/** What produced a result. Every report shows it. */
public enum Origin {
    /** The code or device itself ran. */
    HARDWARE,
    /** A software model of a device's arithmetic ran. Its speed says nothing about the device. */
    EMULATED,
    /** A test double of a library ran. It shows that the calls are right, and nothing about the library. */
    STAND_IN,
    /** The result was computed elsewhere, and handed in. */
    UNKNOWN;

    @Override
    public String toString() {
        return Names.of(this);
    }
}
