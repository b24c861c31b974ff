/** Findings, and the policy that turns them into verdicts. Not for users. */
@NullMarked
package dev.gemmguard.result.internal;

import org.jspecify.annotations.NullMarked;
