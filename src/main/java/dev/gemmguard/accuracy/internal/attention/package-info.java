/** Attention's reference, errors and known faults. */
@NullMarked
package dev.gemmguard.accuracy.internal.attention;

import org.jspecify.annotations.NullMarked;
