/** Formulas and models as operations, and their seeded data. */
@NullMarked
package dev.gemmguard.operation.internal.formula;

import org.jspecify.annotations.NullMarked;
