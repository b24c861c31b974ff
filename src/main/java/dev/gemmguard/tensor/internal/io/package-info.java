/** Files of values. Not for users. */
@NullMarked
package dev.gemmguard.tensor.internal.io;

import org.jspecify.annotations.NullMarked;
