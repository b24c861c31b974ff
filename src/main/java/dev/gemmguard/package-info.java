/** GemmGuard tests the numerical accuracy of matrix multiplies. */
@NullMarked
package dev.gemmguard;

import org.jspecify.annotations.NullMarked;
