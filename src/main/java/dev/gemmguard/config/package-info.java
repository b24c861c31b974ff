/** Limits set in code. */
@NullMarked
package dev.gemmguard.config;

import org.jspecify.annotations.NullMarked;
