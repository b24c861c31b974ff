/** Precision modes. */
@NullMarked
package dev.gemmguard.precision;

import org.jspecify.annotations.NullMarked;
