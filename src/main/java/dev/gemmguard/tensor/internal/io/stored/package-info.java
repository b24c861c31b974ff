/** What every reader gives: a header first, and the values when asked. */
@NullMarked
package dev.gemmguard.tensor.internal.io.stored;

import org.jspecify.annotations.NullMarked;
