/** Storage and index arithmetic behind the matrix types. Not for users. */
@NullMarked
package dev.gemmguard.matrix.internal;

import org.jspecify.annotations.NullMarked;
