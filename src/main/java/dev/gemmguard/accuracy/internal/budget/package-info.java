/**
 * A result's errors in scales, and the limits on them. It does not know which operation it is.
 *
 * <p>Batches and groups are pooled into one set of figures, and each entry is also held to the RMS limit. A small or
 * repetitive result gets room under that limit for one element at the limit on the largest error.
 *
 * <p>Relative figures need the size of an element's terms. In a formula, that is estimated from the element's scale,
 * and counts for no more than the RMS of the reference. The same holds for attention with a soft cap, a window or
 * sinks.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.budget;

import org.jspecify.annotations.NullMarked;
