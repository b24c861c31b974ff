package dev.gemmguard.operation.internal.kernel;

import java.util.Set;
import java.util.function.Consumer;

/**
 * A kernel with the BLAS interface, and the parts of the contract that it claims.
 *
 * @param possible the parts that reach the kernel itself, and so can be checked
 */
public record Blas<P>(
        boolean rowMajor, Consumer<BlasCall> kernel, Provenance provenance, Set<P> claimed, Set<P> possible) {}
