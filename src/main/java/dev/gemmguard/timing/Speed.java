package dev.gemmguard.timing;

import dev.gemmguard.timing.internal.Timed;

/** One subject's timings, and how it compares with the baseline. Times are in seconds per call. */
public final class Speed {
    private final Timed timed;

    Speed(Timed timed) {
        this.timed = timed;
    }

    /** The median of the steady-state samples. */
    public double median() {
        return timed.median();
    }

    /** The samples' interquartile range, as a share of their median. */
    public double spread() {
        return timed.spread();
    }

    public double gflops() {
        return timed.gflops();
    }

    /** The first call of this comparison, with any autotuning and compilation that earlier calls left to do. */
    public double firstCall() {
        return timed.firstCall();
    }

    /** What a whole call adds to the kernel: conversion, allocation and transfer. */
    public double overhead() {
        return timed.overhead();
    }

    /** The baseline's time over this subject's: the median over paired samples. */
    public double speedup() {
        return timed.speedup();
    }

    /** The lower end of the speed-up's 99% confidence interval. */
    public double speedupLow() {
        return timed.ratio().low();
    }

    /** The upper end of the speed-up's 99% confidence interval. */
    public double speedupHigh() {
        return timed.ratio().high();
    }

    public Verdict verdict() {
        return timed.verdict();
    }

    @Override
    public String toString() {
        return timed.toString();
    }
}
