/** Back ends: libraries and devices that offer a matrix multiply in several modes. */
@NullMarked
package dev.gemmguard.backend;

import org.jspecify.annotations.NullMarked;
