package dev.gemmguard.code.internal;

import dev.gemmguard.code.Calculation;
import org.jspecify.annotations.Nullable;

/** Carries a lambda without a value to where a {@link Code} is taken. {@link CodeRuns} takes the lambda out again. */
public record CodeWithAction(Calculation.Action action) implements Calculation {
    @Override
    public @Nullable Object call() throws Exception {
        action.run();
        return null;
    }
}
