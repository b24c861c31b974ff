package dev.gemmguard.junit;

import dev.gemmguard.Status;
import dev.gemmguard.suite.Result;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.hamcrest.Description;
import org.hamcrest.TypeSafeMatcher;
import org.opentest4j.TestAbortedException;

/** Matches what passes a check. A skipped check aborts the test, so that it shows as neither passed nor failed. */
final class ResultMatcher<T> extends TypeSafeMatcher<T> {
    private final String expectation;
    private final Function<T, Result> check;
    /** Hamcrest matches again while it describes a failure, and a check must not run twice. */
    private final Map<T, Result> failures = Collections.synchronizedMap(new IdentityHashMap<>());

    ResultMatcher(Class<T> type, String expectation, Function<T, Result> check) {
        super(type);
        this.expectation = expectation;
        this.check = check;
    }

    @Override
    protected boolean matchesSafely(T item) {
        Result result = failures.containsKey(item) ? failures.get(item) : check.apply(item);
        if (result.status() == Status.SKIPPED) {
            throw new TestAbortedException(result.toString());
        }
        if (result.status() == Status.FAILED) {
            failures.put(item, result);
        }
        return result.status() == Status.PASSED;
    }

    @Override
    protected void describeMismatchSafely(T item, Description description) {
        description.appendText("\n" + Optional.ofNullable(failures.remove(item)).orElseGet(() -> check.apply(item)));
    }

    @Override
    public void describeTo(Description description) {
        description.appendText(expectation);
    }
}
