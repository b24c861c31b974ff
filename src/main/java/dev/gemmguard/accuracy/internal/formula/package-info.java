/**
 * The budget of a formula, from draws of its rounding errors, and the changes that explain a failure.
 *
 * <p>The reference has compensated sums. A draw is a possible run, in which equal values get equal errors because they
 * round alike. Small errors pass through a function by its slope. Larger ones go through the function itself, so a tanh
 * stays under 1 and a softmax adds up to 1. An element's scale is the RMS of its eight draws, joined with the rounding
 * of the result.
 *
 * <p>{@code StepErrors} gives the typical error of a step with the result y, in unit roundoffs u. Moving, selecting,
 * negating and a maximum cost nothing. Adding, multiplying, dividing and a root cost 0.45 u |y|. Sums and matrix
 * products follow the model of a product. Quantising leaves the reference alone, and costs the gap between two codes
 * over sqrt(12), or |y| if that is less.
 *
 * <p>A logarithm, a tangent and most inverse functions cost 2 u |y|. An exponential, a power, erfc and softplus cost
 * the same, and more for a large exponent. The erf, tanh or sine of x costs 2 u sqrt(min(1, x^2) + y^2). A cosine, an
 * arc cosine, a sigmoid, 1 + erf and 1 + tanh cost 2 u sqrt(1 + y^2).
 *
 * <p>Each input of a named variance of n values errs by 0.45 u sqrt(n) of itself. So does each input of a formula under
 * {@code +algorithm=stable}, where n is the length of its longest sum.
 *
 * <p>Those sizes come from PyTorch, JAX and ONNX Runtime on a CPU. There, erf, tanh, sine and softplus err by at most
 * 4.2 u of their result, down to arguments of 1e-20. ONNX Runtime's sigmoid keeps only an absolute accuracy. So do
 * PyTorch's erf inside GELU or for a 16-bit result, and its {@code ndtr}, which is traced as half of 1 + erf. Where
 * tanh, erf or a sigmoid has saturated, those libraries give exactly 1, and so do the draws.
 *
 * <p>An element that seems to fail gets a second look, with four sets of runs. The first is 24 more draws. They replay
 * the sums, and take each jump that lies within three times a draw's error, after which later steps follow the other
 * code or route. An element that they explain passes.
 *
 * <p>The second set is 16 draws that reach twelve times as far, for rare jumps and values beside a pole. An element
 * that only they explain counts as at its limit. If over one element in a thousand does, the case is undecided.
 *
 * <p>The third set is 7 runs with real roundings, fused and not. They give overflow, underflow and libraries' zero for
 * an empty softmax. An element that has one run's value passes, and is left out of the figures. One that is only near
 * such a value is undecided.
 *
 * <p>The fourth set is 8 draws that reach six times as far, for the end of a range or a domain. An element that only
 * they explain is undecided. A case is also undecided if jumps widen its scales eightfold on average.
 *
 * <p>Where a result is linear in sums that can cancel, the second look raises each scale to the median of its row, but
 * to no more than 16 u of the row's RMS.
 *
 * <p>A traced PyTorch function follows the routes of the reference's own run. A draw whose errors would change a route
 * drops that expert's weight, which moves the result about as far. A language model's weights are read in parts, as
 * each product needs them, and all draws go through a part together.
 *
 * <p>A rounding inside a formula can be predicted only in part, because the kernel's own errors tip some values the
 * other way. So such a cause is named if it explains half of the squared error, or a quarter where every step rounds.
 * One backward pass ranks all the candidates, and only the likeliest are run in full.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.formula;

import org.jspecify.annotations.NullMarked;
