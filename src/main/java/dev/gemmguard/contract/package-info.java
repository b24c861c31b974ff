/** The BLAS GEMM contract. */
@NullMarked
package dev.gemmguard.contract;

import org.jspecify.annotations.NullMarked;
