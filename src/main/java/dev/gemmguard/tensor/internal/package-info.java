/** Values of any rank. Not for users. */
@NullMarked
package dev.gemmguard.tensor.internal;

import org.jspecify.annotations.NullMarked;
