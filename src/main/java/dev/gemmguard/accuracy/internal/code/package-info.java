/** The reference and the scales of plain Java, from runs with other roundings. */
@NullMarked
package dev.gemmguard.accuracy.internal.code;

import org.jspecify.annotations.NullMarked;
