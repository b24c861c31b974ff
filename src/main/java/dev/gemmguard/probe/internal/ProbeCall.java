package dev.gemmguard.probe.internal;

import dev.gemmguard.internal.Names;

/** The calls of a probe, in order. Their names and contents are part of the exported format. */
enum ProbeCall {
    /** A value with a full significand, times 1. */
    BITS_A,
    BITS_B,
    /** A value halfway between two of a narrower format, times 1. */
    TIES_A,
    TIES_B,
    /** Two full significands multiplied, which tells a narrow output from narrow inputs. */
    PRODUCT,
    /** Thousands of equal terms whose sum is exact in float32, so that every position counts. */
    DENSE_A,
    DENSE_B,
    /** Very large and very small values. */
    RANGE_A,
    RANGE_B,
    /** 1 + s for small s, with the terms side by side or far apart. */
    SUM_NEAR,
    SUM_FAR,
    /** 1 + s - 1, which shows the accumulator behind a narrow output. */
    CANCEL_FAR,
    CANCEL_NEAR,
    /** The first and the dense experiments again, with float64 values. */
    WIDE_A,
    WIDE_B,
    WIDE_DENSE;

    boolean needsFloat64() {
        return compareTo(WIDE_A) >= 0;
    }

    /** An overflow spoils its whole line, so a line of the range calls holds one value only. */
    boolean variesByLineOnly() {
        return this == RANGE_A || this == RANGE_B;
    }

    int phase() {
        return this == BITS_B || this == TIES_A || this == WIDE_B ? 1 : 0;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }
}
