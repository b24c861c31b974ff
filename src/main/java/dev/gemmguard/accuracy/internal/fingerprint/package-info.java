/** Fits hypotheses to a result's errors. {@code FingerprintReader} has the steps in order. */
@NullMarked
package dev.gemmguard.accuracy.internal.fingerprint;

import org.jspecify.annotations.NullMarked;
