/**
 * Attention's reference, errors and known faults.
 *
 * <p>An element's variance is the sum of p^2 var(e) (V - o)^2 over the keys, where p is a key's weight, e its score's
 * error and o the result. Here var(e) is that of the mode's own dot product, with the scaling and the exponential.
 *
 * <p>A soft cap shrinks a score's error by the slope of its tanh, and adds three roundings. A sink counts as a key
 * whose value is zero.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.attention;

import org.jspecify.annotations.NullMarked;
