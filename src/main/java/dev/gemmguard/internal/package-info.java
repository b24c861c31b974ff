/** Small helpers shared by every feature. Not for users. */
@NullMarked
package dev.gemmguard.internal;

import org.jspecify.annotations.NullMarked;
