package dev.gemmguard.suite;

import dev.gemmguard.Status;
import dev.gemmguard.result.internal.Policy;
import java.util.List;
import java.util.Map;

/**
 * The outcome of one check. Its {@code toString} is the full message that a failure shows. Under JUnit, a check's result is
 * asserted when its test ends, unless the test has read its {@link #status} or {@link #findings}, or has asserted on it.
 */
public interface Result {
    Status status();

    /** What is wrong; empty unless the check failed. */
    List<String> findings();

    /** What else there is to know: why a check was skipped, or what a pass does not cover. */
    List<String> notes();

    /** The check's numbers, under the keys that a saved run uses, such as {@code rmsRelative} or {@code speedup}. */
    default Map<String, Double> figures() {
        return Map.of();
    }

    /** Returns if the check passed. Otherwise it fails the test with the full message, or has it end as a skip if the check was skipped. */
    default void assertPassed() {
        Policy.require(status(), toString());
    }
}
