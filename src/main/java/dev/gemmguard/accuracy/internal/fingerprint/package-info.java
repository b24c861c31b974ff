/** Fits hypotheses to a result's errors. */
@NullMarked
package dev.gemmguard.accuracy.internal.fingerprint;

import org.jspecify.annotations.NullMarked;
