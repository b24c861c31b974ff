/**
 * The probe's experiments and their reading. Not for users.
 *
 * <p>Every element of every result is an experiment whose exact answer does not depend on the order of addition.
 *
 * <p>Full significands and ties, times 1, show the bits and the rounding of A and of B, by row, column and position
 * along k. One full product tells a narrow output from narrow inputs. Long exact sums show a loss at any one position,
 * where single products cannot cover k. Very large and very small values show the exponent range and flushed
 * subnormals.
 *
 * <p>The sums 1 + s and 1 + s - 1, with their terms near and far apart, show the accumulator's width and rounding, and
 * narrow split-K partial sums. Float64 values show a float64 kernel that passes through float32.
 *
 * <p>Each export has random signs of its own, by which the products of another export are known to be stale.
 */
@NullMarked
package dev.gemmguard.probe.internal;

import org.jspecify.annotations.NullMarked;
