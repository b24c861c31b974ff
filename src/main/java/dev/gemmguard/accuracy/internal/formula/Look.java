package dev.gemmguard.accuracy.internal.formula;

/**
 * What a set of draws is for. A few draws seldom hold an error large enough to reach a kink, a jump or a pole, so those are
 * looked for at a multiple of each draw's error.
 */
enum Look {
    /** Every result gets these. No jump is taken in them, and no value leaves the finite numbers. */
    FIRST(3),

    /** For elements that seem to fail. Sums are replayed, and jumps are taken. */
    LIKELY(3),

    /** How far an element can move at all: the limit on one element, and half as much again because the draws are few. */
    RARE(12),

    /** Where a value can leave its format's range or a function's domain. */
    BREAKING(6);

    final double reach;

    Look(double reach) {
        this.reach = reach;
    }
}
