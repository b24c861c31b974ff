package dev.gemmguard.junit.internal;

import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.report.internal.FailureGroup;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Ledger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;
import org.opentest4j.AssertionFailedError;

/** Lets one fault be one message: its first case fails in full, with the user's frames alone, and each later one in a line. */
public final class QuietFailures implements TestExecutionExceptionHandler {
    private static final Pattern NOT_THE_USERS =
            Pattern.compile("(dev\\.gemmguard\\.(result|suite|junit)|org\\.hamcrest|org\\.junit|java|jdk)\\..*");

    /** The failures that a run has given in full. */
    private static final class Shown {
        private final List<Entry> entries = new ArrayList<>();

        /** The group of an earlier failure with the same cause. Without one, this failure is now among them. */
        synchronized Optional<FailureGroup> earlier(Entry failure) {
            Optional<FailureGroup> group = FailureGroup.of(Stream.concat(
                                    entries.stream().filter(shown -> mayShareCause(shown, failure)), Stream.of(failure))
                            .toList())
                    .stream()
                    .filter(each -> each.entries().indexOf(failure) > 0)
                    .findFirst();
            if (group.isEmpty()) {
                entries.add(failure);
            }
            return group;
        }
    }

    @Override
    public void handleTestExecutionException(ExtensionContext context, Throwable thrown) throws Throwable {
        throw CaseTitles.titled(context, quiet(context, thrown));
    }

    static Throwable quiet(ExtensionContext context, Throwable thrown) {
        Scope scope = Scope.current();
        // An error that says more than the check did, such as the sum of several, stays whole.
        Optional<Entry> failure = Ledger.of(scope)
                .assertedBy(scope.test().id())
                .filter(entry -> thrown instanceof AssertionError
                        && thrown.getSuppressed().length == 0
                        && String.valueOf(thrown.getMessage()).contains(entry.toString()));
        if (failure.isEmpty()) {
            return thrown;
        }
        Optional<FailureGroup> earlier =
                scope.shared(Shown.class, Shown.class, Shown::new).earlier(failure.get());
        Throwable quiet = earlier.<Throwable>map(group -> new AssertionFailedError(line(failure.get(), group)))
                .orElse(thrown);
        quiet.setStackTrace(Stream.of(thrown.getStackTrace())
                .takeWhile(frame -> !frame.getClassName().startsWith("org.junit.platform."))
                .filter(frame -> earlier.isEmpty()
                        && (!NOT_THE_USERS.matcher(frame.getClassName()).matches()
                                || frame.getClassName()
                                        .equals(context.getRequiredTestClass().getName())))
                .toArray(StackTraceElement[]::new));
        return quiet;
    }

    private static String line(Entry failure, FailureGroup group) {
        Entry first = group.entries().get(0);
        return (failure.mode() + " " + failure.name()).strip() + ": " + group.headline() + " (see "
                + (first.label().equals(failure.label()) ? first.name() : first.title()) + ")";
    }

    /** One flag can lower the precision of many kernels, but each has bugs of its own. */
    private static boolean mayShareCause(Entry one, Entry other) {
        return one.label().equals(other.label())
                || (one.has(Fact.DECLARATION)
                        && other.has(Fact.DECLARATION)
                        && one.fact(Fact.STEP).equals(other.fact(Fact.STEP)));
    }
}
