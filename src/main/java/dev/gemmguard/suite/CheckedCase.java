package dev.gemmguard.suite;

import dev.gemmguard.accuracy.Accuracy;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import java.util.Optional;

/** The one implementation of {@link CaseResult}. */
final class CheckedCase extends EntryResult implements CaseResult {
    private final AccuracyCheck check;

    private final boolean ofAnnotatedTest;

    CheckedCase(AccuracyCheck check, boolean ofAnnotatedTest) {
        super(check.entry());
        this.ofAnnotatedTest = ofAnnotatedTest;
        this.check = check;
    }

    @Override
    public Optional<Accuracy> accuracy() {
        return check.metrics().map(Accuracy.class::cast);
    }

    @Override
    public void assertPassed() {
        super.assertPassed();
        if (ofAnnotatedTest && check.expectsGolden()) {
            golden().assertPassed();
        }
    }

    @Override
    public Result golden() {
        return new EntryResult(check.golden());
    }
}
