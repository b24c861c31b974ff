package dev.gemmguard.suite;

import dev.gemmguard.Status;
import dev.gemmguard.accuracy.Accuracy;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import java.util.Optional;

/** The one implementation of {@link CaseResult}. */
final class CheckedCase extends EntryResult implements CaseResult {
    /** Of several wrong results, a later one may name the cause that the first does not. */
    private static final int MOST_SHOWN = 3;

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
        readVerdict();
        Policy.require(check.entries(false).stream().limit(MOST_SHOWN).toList());
        if (ofAnnotatedTest
                && check.entries(false).stream().anyMatch(part -> part.status() == Status.PASSED)
                && check.expectsGolden()) {
            golden().assertPassed();
        }
    }

    @Override
    public Result golden() {
        // A result that fails its budget also fails its golden, so the golden's verdict covers this one.
        readVerdict();
        EntryResult golden = new EntryResult(check.golden());
        golden.assertLaterIfUnread();
        return golden;
    }
}
