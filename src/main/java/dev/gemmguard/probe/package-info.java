/** Naming the arithmetic that a kernel really uses. */
@NullMarked
package dev.gemmguard.probe;

import org.jspecify.annotations.NullMarked;
