/**
 * Attention.
 *
 * <p>A query whose keys all get a finite mask of -9000 or less is padding. Libraries give one of three answers there,
 * and each passes: zeros, the exact softmax, or the softmax of the scores after that mask has rounded them.
 */
@NullMarked
package dev.gemmguard.operation.internal.attention;

import org.jspecify.annotations.NullMarked;
