package dev.gemmguard.code.internal.rewrite;

import java.util.BitSet;
import java.util.Optional;

/** Steers the copy of {@link RandomRounding} that one class loader has. */
public interface RoundingControl {
    /** Before each run. */
    void begin(Draw draw, int lineCount);

    /** The operations since then. */
    long steps();

    /** The lines that have computed since then, if the run was of chosen lines. */
    BitSet linesMet();

    /** Why the run was stopped, which the code may have caught. Empty if it was not. */
    Optional<Stopped> stopped();

    /** Ends a run from within. It is an error, so that code which catches exceptions lets it through. */
    final class Stopped extends Error {
        private static final long serialVersionUID = 1L;

        /** Whether it took too many steps. Otherwise it met arithmetic that has no model. */
        public final boolean isEndless;

        public Stopped(String why, boolean isEndless) {
            super(why);
            this.isEndless = isEndless;
        }
    }
}
