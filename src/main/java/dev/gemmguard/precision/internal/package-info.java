/** Number formats and rounding. Not for users. */
@NullMarked
package dev.gemmguard.precision.internal;

import org.jspecify.annotations.NullMarked;
