/** Makes cases from files. */
@NullMarked
package dev.gemmguard.suite.internal.files;

import org.jspecify.annotations.NullMarked;
