/** Shrinks the input of a failure, and prints it as code. */
@NullMarked
package dev.gemmguard.suite.internal.shrink;

import org.jspecify.annotations.NullMarked;
