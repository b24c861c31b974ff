/** Recorded errors, arithmetic and speed. Users meet them as the files in a golden folder. */
@NullMarked
package dev.gemmguard.golden.internal;

import org.jspecify.annotations.NullMarked;
