/**
 * Bit-exact tensor-core arithmetic. Users reach it through the emulated back ends.
 *
 * <p>Around the units, a product takes the steps that a library takes. First the operands are converted. Codes with
 * scales stay codes, unless the mode is one of 16 bits or more. Unlike operands that are wider than FP8 run on the
 * narrowest unit that holds both.
 *
 * <p>Each share of k is one chain from zero, or with {@code +promote=} one chain for each stretch. The chains are added
 * in order in float32. The two scales are multiplied in float32, and then the sum is multiplied by them. Blocks of
 * scales each join the total in a fused multiply-add. Last, the result is rounded to the output.
 *
 * <p>The modes fp32 and fp64 are one fused chain, and a split mode adds one chain for each product.
 *
 * <p>{@code Card} gives each NVIDIA unit's pairs in a block of 16-bit operands, and the bits that it keeps in aligning.
 * A block of TF32 has half as many pairs. FP8 runs in blocks of 16 on Ada and of 32 on the H100, with 13 bits kept.
 * Blackwell's own units take FP8 in blocks of 32 with 25 bits, under any MX scales. They take MXFP4 and NVFP4 in blocks
 * of 64 with 35 bits.
 *
 * <p>The MI300X takes blocks of 8 pairs in 16 bits, 4 in TF32 and 16 in FP8. It keeps 24 bits and rounds them down,
 * which gives a small negative bias.
 */
@NullMarked
package dev.gemmguard.emulation.internal;

import org.jspecify.annotations.NullMarked;
