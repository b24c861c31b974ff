/** The command line. Its commands and flags are the interface; its classes are not. */
@NullMarked
package dev.gemmguard.cli;

import org.jspecify.annotations.NullMarked;
