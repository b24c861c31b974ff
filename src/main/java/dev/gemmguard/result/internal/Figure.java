package dev.gemmguard.result.internal;

import dev.gemmguard.internal.Names;

/** The numbers that an entry can carry. Their names, in camel case, are released JSON keys. */
public enum Figure {
    K,
    /** The share of elements that are rightly NaN or infinite, and so unchecked. */
    NOT_FINITE_SHARE,
    MAX_ABSOLUTE,
    MAX_RELATIVE,
    NORMWISE,
    RMS,
    RMS_RELATIVE,
    MAX_ULPS,
    /** Of a function of one number, in last places of the exact result, and the argument at which it lies. */
    WORST_ULPS,
    WORST_ULPS_AT,
    /** The decimal digits that code keeps, as it is and with every step in float32. */
    DIGITS,
    DIGITS_IN_FLOAT,
    BIAS,
    EFFECTIVE_BITS,
    WORST_ROW,
    WORST_COLUMN,
    BUDGET_USED,
    /** The smallest relative error of the whole result that would have failed. */
    RESOLUTION,
    ALLOWED_RMS_RELATIVE,
    SMALLEST_ERROR_CAUGHT,
    CONDITION_NUMBER,
    /** Of a language model's logits against the reference's, in nats for each token, and what honest arithmetic gives. */
    KL,
    EXPECTED_KL,
    /** The share of positions whose likeliest token is the reference's. */
    TOP_AGREEMENT,
    EXPECTED_TOP_AGREEMENT,
    FIRST_WRONG_TOKEN,
    RATIO,
    MEDIAN_SECONDS,
    SPREAD,
    GFLOPS,
    SPEEDUP,
    SPEEDUP_LOW,
    SPEEDUP_HIGH,
    NOISE_BAND,
    SAMPLES,
    FIRST_CALL_SECONDS,
    OVERHEAD_SECONDS,
    ERROR_GROWTH,
    GEMM_SHARE,
    QUANTISING_ERROR,
    KERNEL_ERROR,
    SPLIT_K,
    EQUAL_SHARE;

    final String key = Names.camelCase(this);
}
