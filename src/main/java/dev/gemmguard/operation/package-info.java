/** Layers: operations over any number of tensors. */
@NullMarked
package dev.gemmguard.operation;

import org.jspecify.annotations.NullMarked;
