/** The built-in back ends. Users reach them by name. */
@NullMarked
package dev.gemmguard.backend.internal;

import org.jspecify.annotations.NullMarked;
