/** What is computed, over which tensors, and by what. Not for users. */
@NullMarked
package dev.gemmguard.operation.internal;

import org.jspecify.annotations.NullMarked;
