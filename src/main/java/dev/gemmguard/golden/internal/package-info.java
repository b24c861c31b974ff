/**
 * Recorded errors, arithmetic and speed. Users meet them as the files in a golden folder.
 *
 * <p>The RMS error fails from a growth of {@code regression} to the power 0.85, or from the growth that chance gives
 * once in 10,000 times if that is more. That is 2.0 for 32 elements, and 4.7 for 8. A fourfold growth that chance could
 * explain is undecided. A bias is new if the mean signed error grows by over 0.3 of the RMS error, plus what chance
 * allows.
 *
 * <p>Another order of addition fails only where it really doubles the error, as SIMD lanes do on terms whose signs
 * alternate.
 *
 * <p>An update is atomic. It moves a subject's lines of version 1 into its new file, and removes the old folders with
 * the last of them.
 */
@NullMarked
package dev.gemmguard.golden.internal;

import org.jspecify.annotations.NullMarked;
