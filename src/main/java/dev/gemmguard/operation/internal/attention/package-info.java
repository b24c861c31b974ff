/** Attention. */
@NullMarked
package dev.gemmguard.operation.internal.attention;

import org.jspecify.annotations.NullMarked;
