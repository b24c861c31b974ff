/**
 * The float64 products, and the elements that a check covers. It knows no modes.
 *
 * <p>The reference is EJML's float64 product. Large products use a faster kernel with the same bits. From 2^32
 * multiply-adds on, they use OpenBLAS if it is on the class path. Goldens always hold EJML's bits.
 *
 * <p>For fp64, the reference is compensated up to 2^27 multiply-adds. Beyond that, its own error joins the budget.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.reference;

import org.jspecify.annotations.NullMarked;
