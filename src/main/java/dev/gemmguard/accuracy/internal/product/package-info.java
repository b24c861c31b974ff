/** The reference, errors and known faults of products, with any bias and activation after them. */
@NullMarked
package dev.gemmguard.accuracy.internal.product;

import org.jspecify.annotations.NullMarked;
