package dev.gemmguard.contract.internal;

import dev.gemmguard.result.internal.Outcome;
import java.util.Optional;

/** How one check of the contract ended, with the smallest failing case. */
public record Examined(String check, Outcome outcome, String message, Optional<String> failingCase) {}
