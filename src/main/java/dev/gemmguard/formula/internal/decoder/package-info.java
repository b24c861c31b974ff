/** Language models, read from their checkpoints and written out as formulas. */
@NullMarked
package dev.gemmguard.formula.internal.decoder;

import org.jspecify.annotations.NullMarked;
