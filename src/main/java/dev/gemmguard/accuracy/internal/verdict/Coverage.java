package dev.gemmguard.accuracy.internal.verdict;

/** What the elements under judgement stand for. */
enum Coverage {
    /** The whole result: they are all of it, or a fair sample. */
    WHOLE,
    /** Only themselves, since they were picked for their errors. They have no fingerprint, and need no resolution. */
    SELECTION
}
