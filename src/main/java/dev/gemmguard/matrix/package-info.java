/** Matrices, the operations on them, the kernels that compute those, workloads and matrix files. */
@NullMarked
package dev.gemmguard.matrix;

import org.jspecify.annotations.NullMarked;
