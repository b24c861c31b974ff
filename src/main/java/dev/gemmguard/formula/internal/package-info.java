/** A formula as a graph of primitives, and its exact values. */
@NullMarked
package dev.gemmguard.formula.internal;

import org.jspecify.annotations.NullMarked;
