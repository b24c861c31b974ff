package dev.gemmguard.suite;

import dev.gemmguard.Status;
import java.util.List;

/** The outcome of one check. Its {@code toString} is the full message that a failure shows. */
public interface Result {
    Status status();

    /** What is wrong; empty unless the check failed. */
    List<String> findings();

    /** What else there is to know: why a check was skipped, or what a pass does not cover. */
    List<String> notes();
}
