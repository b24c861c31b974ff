package dev.gemmguard.internal;

import dev.gemmguard.GemmGuardException;
import java.util.Optional;

/** Refuses work that cannot fit the heap, before it starts. */
public final class Memory {
    private static final long MIB = 1 << 20;
    private static final long RESERVE = 48 * MIB;

    private Memory() {}

    public static void require(long bytes, String job) {
        lack(bytes, job).ifPresent(message -> {
            throw new GemmGuardException(message);
        });
    }

    /** Empty if the work fits. */
    public static Optional<String> lack(long bytes, String job) {
        long heap = Runtime.getRuntime().maxMemory();
        // Collectors need slack around large arrays.
        long needed = bytes + bytes / 8 + RESERVE;
        if (needed > heap) {
            long suggested = (needed / (256 * MIB) + 1) * 256;
            return Optional.of(job + " needs about " + needed / MIB + " MiB of heap, but the JVM has "
                    + heap / MIB + " MiB. Run Java with -Xmx" + suggested
                    + "m (in JAVA_OPTS for the launcher, in argLine for Surefire).");
        }
        return Optional.empty();
    }
}
