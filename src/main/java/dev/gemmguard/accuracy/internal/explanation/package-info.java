/** Finds the emulated recipe or the scale rule that gives some bits. */
@NullMarked
package dev.gemmguard.accuracy.internal.explanation;

import org.jspecify.annotations.NullMarked;
