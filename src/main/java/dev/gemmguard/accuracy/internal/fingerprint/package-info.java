/**
 * Fits hypotheses to a result's errors. {@code FingerprintReader} has the steps in order.
 *
 * <p>The slope of the errors against a rounding's prediction is 1 if that rounding happened, and 0 if it did not.
 * {@code Slope} finds a hypothesis beneath honest noise, and {@code Fitter} scores how much of the error one explains.
 *
 * <p>A result also fails if too much error is left once its operands' rounding is taken out. That limit grows with
 * {@code rms-headroom}. A result of a few elements fails if whole kernels of a coarser mode give its bits, and no
 * kernel of the declared mode does.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.fingerprint;

import org.jspecify.annotations.NullMarked;
