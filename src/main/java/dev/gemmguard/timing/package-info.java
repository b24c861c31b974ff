/** Timing that holds on noisy machines. */
@NullMarked
package dev.gemmguard.timing;

import org.jspecify.annotations.NullMarked;
