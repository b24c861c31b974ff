/**
 * Names the cause of a failure.
 *
 * <p>Each known cause is a prediction of the wrong result. One is named if it explains 91% of the squared error, at
 * odds of a million to one, on more than one element. The package {@code formula} asks for less of a rounding inside a
 * formula.
 */
@NullMarked
package dev.gemmguard.accuracy.internal.diagnosis;

import org.jspecify.annotations.NullMarked;
