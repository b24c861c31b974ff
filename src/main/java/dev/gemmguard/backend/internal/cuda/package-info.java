/**
 * cuBLAS through JCuda. Users reach it by name.
 *
 * <p>Each call puts the calling thread's context back. Timed operands stay on the device. A batch or a grouped
 * convolution runs as one call for each product. Timing uses device events, except across the products of those two.
 *
 * <p>The mode bf16x9 is GemmEx with compute type 78. It needs {@code CUBLAS_EMULATION_STRATEGY=eager}, without which
 * small cases may run in plain FP32.
 */
@NullMarked
package dev.gemmguard.backend.internal.cuda;

import org.jspecify.annotations.NullMarked;
