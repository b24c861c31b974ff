package dev.gemmguard.backend.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.precision.PrecisionMode;
import java.util.stream.Collectors;

/** Turns "cannot run here" into an error, for callers who asked for a back end by name. */
public final class Availability {
    private Availability() {}

    public static void require(Backend backend) {
        backend.unavailable().ifPresent(reason -> {
            throw new GemmGuardException(backend.name() + " cannot run here: " + reason);
        });
    }

    public static void require(Backend backend, PrecisionMode mode) {
        require(backend);
        if (!backend.modes().contains(mode)) {
            throw new GemmGuardException(backend.whyNot(mode).orElse(backend.name() + " has no " + mode + " mode")
                    + "; its modes are " + modeNames(backend));
        }
    }

    public static String modeNames(Backend backend) {
        return backend.modes().stream().sorted().map(PrecisionMode::toString).collect(Collectors.joining(", "));
    }

    public static boolean onClassPath(String className) {
        return Availability.class.getResource("/" + className.replace('.', '/') + ".class") != null;
    }
}
