package dev.gemmguard.result.internal;

import dev.gemmguard.internal.Names;
import java.util.Optional;

/** One reason for a check to fail. Logic goes by its type and its cause; its words are for people alone. */
public interface Finding {
    /** The kinds of failure. */
    enum Cause {
        /** Arithmetic that is coarser than the declared one was recognised. */
        ARITHMETIC,
        /** The result is that of another computation, such as one with a term left out. */
        WRONG_RESULT,
        OVER_BUDGET,
        SPECIAL_VALUE,
        OUT_OF_RANGE,
        /** The kernel threw, or returned a result of the wrong size. */
        MISBEHAVED,
        GOLDEN,
        TIMING,
        CONTRACT,
        ALGORITHM,
        /** The check itself could not finish. */
        ERROR;

        /** A finding that has nothing more to it than a sentence. */
        public Finding says(String text) {
            return new Plain(this, Optional.empty(), text);
        }

        /** The same, with a few words that all findings like it share. */
        public Finding about(String topic, String text) {
            return new Plain(this, Optional.of(topic), text);
        }

        @Override
        public String toString() {
            return Names.of(this);
        }
    }

    /** See {@link Cause#says}. */
    record Plain(Cause cause, Optional<String> about, String text) implements Finding {}

    Cause cause();

    String text();

    default Optional<String> about() {
        return Optional.empty();
    }
}
