/** Solves and factorisations, judged by their backward error: how far the products of their results are from the inputs. */
@NullMarked
package dev.gemmguard.accuracy.internal.backward;

import org.jspecify.annotations.NullMarked;
