/** Readers and writers of matrix files. Not for users. */
@NullMarked
package dev.gemmguard.matrix.internal.io;

import org.jspecify.annotations.NullMarked;
