package dev.gemmguard.formula.internal;

/** What the seeded values of an input may be. */
public enum Domain {
    REAL,
    POSITIVE,
    /** Whole numbers from 0 up to a bound. */
    INDEX,
    /** Places in a sequence, which may be long. */
    POSITION
}
