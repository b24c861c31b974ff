/**
 * Formulas and models as operations, and their seeded data.
 *
 * <p>An edge is left out where its result is not finite, where a step overflows the mode, where a root, a logarithm or
 * a division magnifies an underflow, and where a rounding meets an exact half. A test that cannot state its formula at
 * a length of 1 or 2 skips those cases.
 */
@NullMarked
package dev.gemmguard.operation.internal.formula;

import org.jspecify.annotations.NullMarked;
