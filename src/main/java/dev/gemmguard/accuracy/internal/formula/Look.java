package dev.gemmguard.accuracy.internal.formula;

/**
 * What a set of draws is for. A few draws seldom hold an error large enough to reach a kink, a jump or a pole, so those are
 * looked for at a multiple of each draw's error.
 */
enum Look {
    /** Every result gets these. No jump is taken in them, and no value leaves the finite numbers. */
    FIRST(3, 8, 0),

    /** For elements that seem to fail. Sums are replayed, and jumps are taken. */
    LIKELY(3, 24, 8),

    /** How far an element can move at all: the limit on one element, and half as much again because the draws are few. */
    RARE(12, 16, 40),

    /** Where a value can leave its format's range or a function's domain. */
    BREAKING(6, 8, 72);

    final double reach;
    final int draws;

    /** Far enough apart that no two draws share a seed. */
    final int firstSeed;

    Look(double reach, int draws, int firstSeed) {
        this.reach = reach;
        this.draws = draws;
        this.firstSeed = firstSeed;
    }
}
