/** Which precision some tensors can afford. */
@NullMarked
package dev.gemmguard.suite.internal.advice;

import org.jspecify.annotations.NullMarked;
