package dev.gemmguard.result.internal;

import dev.gemmguard.internal.Names;

/** The words that an entry can carry. Their names, in camel case, are released JSON keys. */
public enum Fact {
    /** The mode that a probe measured or that reproduces a failure; or mixed, or unrecognised. */
    MEASURED,
    /** What ran, spelt so that it can be declared. */
    DECLARATION,
    /** What a golden update wrote. */
    RECORDED,
    /** Something that a passing check wants seen. */
    WARNING,
    RUN,
    SHAPE,
    PROFILE,
    METHOD,
    DECIDED_BY,
    SUMMARY,
    FAILING_CASE,
    VERDICT,
    BASELINE,
    /** The kind of the first finding. */
    CAUSE,
    /** What the first finding is about, where its kind does not say enough. */
    TOPIC,
    /** The fault or the arithmetic that reproduces the errors. */
    LOOKS_LIKE,
    /** The step of a formula, or the node of a model, that does. */
    STEP,
    /** The library that computed a result, where that is known. */
    LIBRARY,
    /** The same for the kind of device. */
    DEVICE,
    /** The mode that a plan gives a step. */
    PLANNED,
    /** Other presets that would give the same errors, with spaces between. */
    ALSO_FITS,
    /** The kind of a skip. */
    SKIP,
    /** The element that uses most of its budget, in the operation's own terms. */
    WORST,
    /** Lines of code with a small input that fails in the same way. */
    EXAMPLE,
    /** The emulated card that comes nearest to a result. */
    GPU;

    public static final String PYTORCH = "PyTorch";
    public static final String AUTOCAST = "PyTorch autocast";
    public static final String CPU = "cpu";

    final String key = Names.camelCase(this);
}
