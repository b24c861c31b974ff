/** A result's errors in scales, and the limits on them. It does not know which operation it is. */
@NullMarked
package dev.gemmguard.accuracy.internal.budget;

import org.jspecify.annotations.NullMarked;
