package dev.gemmguard.junit;

import dev.gemmguard.Status;
import dev.gemmguard.suite.Result;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.function.Function;
import org.hamcrest.Description;
import org.hamcrest.TypeSafeMatcher;
import org.opentest4j.TestAbortedException;

/** Matches what passes a check. A skipped check aborts the test, so that it shows as neither passed nor failed. */
final class ResultMatcher<T> extends TypeSafeMatcher<T> {
    private final String expectation;
    private final Function<T, Result> check;
    private final Map<T, Result> latest = Collections.synchronizedMap(new IdentityHashMap<>());

    ResultMatcher(Class<T> type, String expectation, Function<T, Result> check) {
        super(type);
        this.expectation = expectation;
        this.check = check;
    }

    @Override
    protected boolean matchesSafely(T item) {
        Result result = result(item);
        if (result.status() == Status.SKIPPED) {
            throw new TestAbortedException(result.toString());
        }
        return result.status() == Status.PASSED;
    }

    @Override
    protected void describeMismatchSafely(T item, Description description) {
        description.appendText("\n" + result(item));
    }

    /** Hamcrest matches again while it describes a failure. A check must not run twice for that, but must for a new assertion. */
    private Result result(T item) {
        Result result = latest.get(item);
        if (result == null || !isDescribing()) {
            result = check.apply(item);
            latest.put(item, result);
        }
        return result;
    }

    private static boolean isDescribing() {
        return StackWalker.getInstance()
                .walk(frames -> frames.anyMatch(frame -> frame.getMethodName().equals("describeMismatch")));
    }

    @Override
    public void describeTo(Description description) {
        description.appendText(expectation);
    }
}
