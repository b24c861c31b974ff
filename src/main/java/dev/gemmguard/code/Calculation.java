package dev.gemmguard.code;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * A lambda that returns a result: numbers, arrays of any rank, or lists and records of those. What it writes into the arrays that
 * it captured is a result too. It is serialisable only so that GemmGuard can see what it captured; those values need not be.
 */
@FunctionalInterface
public interface Calculation extends Serializable {
    @Nullable
    Object call() throws Exception;

    /** A lambda whose only results are what it writes. */
    @FunctionalInterface
    interface Action extends Serializable {
        void run() throws Exception;
    }
}
