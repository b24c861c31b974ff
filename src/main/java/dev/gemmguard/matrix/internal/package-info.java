/** The two-dimensional API, adapted to the engine. Not for users. */
@NullMarked
package dev.gemmguard.matrix.internal;

import org.jspecify.annotations.NullMarked;
