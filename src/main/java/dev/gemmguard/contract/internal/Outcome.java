package dev.gemmguard.contract.internal;

import dev.gemmguard.Status;
import dev.gemmguard.contract.Contract;
import java.util.Optional;

/** The one implementation of {@link Contract.Result}. */
record Outcome(String check, Status status, String message, Optional<String> failingCase) implements Contract.Result {
    @Override
    public String toString() {
        return check + " " + status + ": " + message;
    }
}
