/** The budget of a formula, from draws of its rounding errors, and the changes that explain a failure. */
@NullMarked
package dev.gemmguard.accuracy.internal.formula;

import org.jspecify.annotations.NullMarked;
