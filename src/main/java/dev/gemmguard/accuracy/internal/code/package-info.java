/**
 * The reference and the scales of plain Java, from runs with other roundings.
 *
 * <p>With the usual roundings, the rewritten code must give the very bits of the plain code. Then come eight runs of
 * each of two kinds, or 32 if an element is beyond half its limit.
 *
 * <p>In a rounded run, each inexact result goes to one of its two neighbours, more likely to the nearer. For a narrower
 * kernel, the steps have that kernel's bits and range. A function of {@code Math} or {@code FastMath} errs by up to two
 * unit roundoffs. A rounded run that takes another branch is no part of the scale, and its value is a second right
 * answer.
 *
 * <p>A loose run does the same in an unlimited range. Each input also moves by up to a last place, or by sqrt(n) / 4 of
 * them where n inputs make one result. A subtraction that cancels, and a step of {@code BigDecimal}, errs by a rounding
 * that no compensation can see. Equal values err alike, and the result may move as far as an input. So Welford's
 * variance passes against two passes.
 *
 * <p>A row is taken to hold sums that cancel if its smallest quarter errs at least a quarter as much as its largest,
 * and twice as much for its size. Each scale there is raised as it is for a formula.
 *
 * <p>The kept digits are the negative logarithm of the relative RMS distance of 16 rounded runs from the reference.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.code;

import org.jspecify.annotations.NullMarked;
