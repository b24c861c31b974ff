/** Formulas, from which GemmGuard derives a reference and a budget. */
@NullMarked
package dev.gemmguard.formula;

import org.jspecify.annotations.NullMarked;
