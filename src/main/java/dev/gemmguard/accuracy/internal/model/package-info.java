/**
 * What honest arithmetic costs at each step, and what an operation must supply. It knows no results.
 *
 * <p>For one element of a product, R is the reference, Q the sum of its products' squares, S the sum of their
 * magnitudes and k their count. The unit roundoff of a step is u. docs/method.md has the main terms, and these join
 * them in quadrature.
 *
 * <p>A tensor core's truncation is biased, and costs u k (0.04 sqrt(R^2 + Q) + 0.4 R^2 / S). FP8 accumulators have 14
 * bits and no 0.04 term. Split modes count 3k steps.
 *
 * <p>Applying scales costs 0.45 u sqrt(5 (R^2 + Q)). Zero points add the error of the unsigned codes' sum. Underflow
 * costs half the smallest step, times sqrt(k). An operand whose values fit its format costs nothing.
 *
 * <p>Replays add in chains, SIMD lanes, blocks, trees and split-K, and on each kind of tensor core.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.model;

import org.jspecify.annotations.NullMarked;
