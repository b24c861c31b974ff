package dev.gemmguard.junit;

import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.check.Session;
import java.util.List;
import java.util.function.Consumer;
import org.hamcrest.Description;
import org.hamcrest.TypeSafeMatcher;
import org.jspecify.annotations.Nullable;
import org.opentest4j.AssertionFailedError;

/** Matches what passes a check. A skipped check aborts the test, so that it shows as neither passed nor failed. */
final class ResultMatcher<T> extends TypeSafeMatcher<T> {
    private final String expectation;
    private final Consumer<T> assertion;

    /** Hamcrest asks for the reason right after a mismatch, on the same thread. */
    private final ThreadLocal<@Nullable String> mismatch = new ThreadLocal<>();

    /** The assertion ends as {@link Result#assertPassed} does. */
    ResultMatcher(Class<T> type, String expectation, Consumer<T> assertion) {
        super(type);
        this.expectation = expectation;
        this.assertion = assertion;
    }

    /** Records an entry of the running test, and asserts on it. */
    static void require(Entry entry) {
        Session session = Session.of(Scope.current());
        session.ledger.addOnce(entry, session.profile);
        Policy.require(List.of(entry));
    }

    @Override
    protected boolean matchesSafely(T item) {
        mismatch.remove();
        try {
            assertion.accept(item);
            return true;
        } catch (AssertionFailedError e) {
            mismatch.set(e.getMessage());
            return false;
        }
    }

    @Override
    protected void describeMismatchSafely(T item, Description description) {
        if (mismatch.get() != null || !matchesSafely(item)) {
            description.appendText("\n" + mismatch.get());
        }
        mismatch.remove();
    }

    @Override
    public void describeTo(Description description) {
        description.appendText(expectation);
    }
}
