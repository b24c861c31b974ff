/** Loads classes again, with each floating-point operation rounded at random. */
@NullMarked
package dev.gemmguard.code.internal.rewrite;

import org.jspecify.annotations.NullMarked;
