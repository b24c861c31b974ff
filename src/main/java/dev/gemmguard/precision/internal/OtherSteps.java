package dev.gemmguard.precision.internal;

import java.util.Optional;

/**
 * What a mode says of a formula's steps other than its products.
 *
 * @param format what each step's result is rounded to, if that is narrower than the operands' storage
 * @param functionBits the bits that exp, log, tanh and their like keep; 0 where they are as good as a library's
 */
public record OtherSteps(Optional<FloatFormat> format, int functionBits) {
    public static final OtherSteps USUAL = new OtherSteps(Optional.empty(), 0);

    boolean isAtLeast(OtherSteps ceiling) {
        return format.map(own -> ceiling.format.filter(own::holds).isPresent()).orElse(true)
                && (functionBits == 0 || (ceiling.functionBits > 0 && functionBits >= ceiling.functionBits));
    }
}
