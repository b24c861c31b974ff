/** Joins the budget, the fingerprint and the diagnosis into passed, failed or undecided. */
@NullMarked
package dev.gemmguard.accuracy.internal.verdict;

import org.jspecify.annotations.NullMarked;
