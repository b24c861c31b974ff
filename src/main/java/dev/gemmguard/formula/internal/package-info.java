/**
 * A formula as a graph of primitives, and its exact values.
 *
 * <p>Where a step overflows the mode, a kernel may give the exact result, or what that overflow leads to. Where float64
 * itself overflows in another step than an exponential, a finite result is undecided.
 */
@NullMarked
package dev.gemmguard.formula.internal;

import org.jspecify.annotations.NullMarked;
