/** How code under test is called, and what is known of it. */
@NullMarked
package dev.gemmguard.operation.internal.kernel;

import org.jspecify.annotations.NullMarked;
