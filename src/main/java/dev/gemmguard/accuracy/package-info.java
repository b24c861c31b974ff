/** The error of a result against its float64 reference. */
@NullMarked
package dev.gemmguard.accuracy;

import org.jspecify.annotations.NullMarked;
