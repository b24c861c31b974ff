/**
 * References, budgets and the judging of results. Not for users.
 *
 * <p>The packages below are stages, and each knows only those before it. First come {@code reference} and {@code
 * model}. Then come {@code budget}, {@code explanation} and a package for each kind of operation, none of which knows
 * another. Last come {@code fingerprint}, {@code diagnosis} and {@code verdict}.
 *
 * <p>The stages {@code budget}, {@code fingerprint}, {@code diagnosis} and {@code verdict} judge without knowing which
 * operation they have. What a finding says of one operation comes from its oracle's {@code Wording}. {@code
 * ArchitectureTest} enforces the order and that separation.
 *
 * <p>{@code Screen} takes four random projections by rows, and four by columns. It compares them with those of the
 * rounded operands, scaled by the norms of the rows and columns.
 */
@NullMarked
package dev.gemmguard.accuracy.internal;

import org.jspecify.annotations.NullMarked;
