package dev.gemmguard.contract.internal;

import dev.gemmguard.Status;
import dev.gemmguard.contract.Contract;
import dev.gemmguard.matrix.internal.BlasKernel;
import dev.gemmguard.precision.PrecisionMode;
import java.util.Optional;

/** The one implementation of {@link Contract.Result}, with what was examined. */
public record Outcome(
        BlasKernel kernel,
        PrecisionMode mode,
        String check,
        Status status,
        String message,
        Optional<String> failingCase)
        implements Contract.Result {
    @Override
    public String toString() {
        return check + " " + status + ": " + message;
    }
}
