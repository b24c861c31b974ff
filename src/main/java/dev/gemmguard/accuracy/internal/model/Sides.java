package dev.gemmguard.accuracy.internal.model;

import java.util.function.Predicate;

/** Which of two operands something happens to. Faults are tried in this order. */
public enum Sides {
    B,
    A,
    BOTH;

    public boolean hasA() {
        return this != B;
    }

    public boolean hasB() {
        return this != A;
    }

    public boolean has(boolean ofA) {
        return ofA ? hasA() : hasB();
    }

    /** Whether a test, which is told whether it is asked about A, holds for each of these operands. */
    public boolean all(Predicate<Boolean> test) {
        return (!hasA() || test.test(true)) && (!hasB() || test.test(false));
    }
}
