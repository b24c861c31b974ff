/** Delimited text and Matrix Market. */
@NullMarked
package dev.gemmguard.tensor.internal.io.text;

import org.jspecify.annotations.NullMarked;
