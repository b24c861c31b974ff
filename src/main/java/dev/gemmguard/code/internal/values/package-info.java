/** Copies what a lambda captured, and reads the numbers in its results. */
@NullMarked
package dev.gemmguard.code.internal.values;

import org.jspecify.annotations.NullMarked;
