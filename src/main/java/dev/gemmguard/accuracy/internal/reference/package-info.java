/** The float64 products, and the elements that a check covers. It knows no modes. */
@NullMarked
package dev.gemmguard.accuracy.internal.reference;

import org.jspecify.annotations.NullMarked;
