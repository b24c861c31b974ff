/** Values of any rank. */
@NullMarked
package dev.gemmguard.tensor;

import org.jspecify.annotations.NullMarked;
