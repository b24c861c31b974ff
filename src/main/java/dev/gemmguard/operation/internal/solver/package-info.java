/** Solves, inverses and factorisations. */
@NullMarked
package dev.gemmguard.operation.internal.solver;

import org.jspecify.annotations.NullMarked;
