/**
 * Language models, read from their checkpoints and written out as formulas.
 *
 * <p>The reference always has the dequantised weights and exact activations. The expected KL divergence and agreement
 * of top tokens leave out flash attention's sums and flipped routes, and in {@code fp32} they are on the high side.
 */
@NullMarked
package dev.gemmguard.formula.internal.decoder;

import org.jspecify.annotations.NullMarked;
