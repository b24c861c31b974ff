/** Runs kernels through the instruments, and joins the findings into verdicts. */
@NullMarked
package dev.gemmguard.suite;

import org.jspecify.annotations.NullMarked;
