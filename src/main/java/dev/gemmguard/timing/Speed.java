package dev.gemmguard.timing;

/** One subject's timings, and how it compares with the baseline. Times are in seconds per call. */
public interface Speed {
    /** The median of the steady-state samples. */
    double median();

    /** The samples' interquartile range, as a share of their median. */
    double spread();

    double gflops();

    /** The first call of this comparison, with any autotuning and compilation that earlier calls left to do. */
    double firstCall();

    /** What a whole call adds to the kernel: conversion, allocation and transfer. */
    double overhead();

    /** The baseline's time over this subject's: the median over paired samples. */
    double speedup();

    /** The lower end of the speed-up's 99% confidence interval. */
    double speedupLow();

    /** The upper end of the speed-up's 99% confidence interval. */
    double speedupHigh();

    Verdict verdict();
}
