/** Sampling and its statistics. Not for users. */
@NullMarked
package dev.gemmguard.timing.internal;

import org.jspecify.annotations.NullMarked;
