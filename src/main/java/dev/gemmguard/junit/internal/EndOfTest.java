package dev.gemmguard.junit.internal;

import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.result.internal.OpenTest;
import dev.gemmguard.result.internal.Policy;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.DynamicTestInvocationContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.opentest4j.AssertionFailedError;
import org.opentest4j.TestAbortedException;

/** Gives a test the verdict that its checks have left open, and fails a method whose every case was undecided. */
public final class EndOfTest implements BeforeEachCallback, AfterEachCallback, InvocationInterceptor {
    private static final ExtensionContext.Namespace NAMESPACE = ExtensionContext.Namespace.create(EndOfTest.class);

    public static void expect(ExtensionContext method, int cases) {
        method.getStore(NAMESPACE).put(AtomicInteger.class, new AtomicInteger(cases));
    }

    /** For a case that is not among those expected, because it may be skipped for not applying. */
    public static void leaveUncounted(ExtensionContext test) {
        test.getStore(NAMESPACE).put(AtomicInteger.class, new AtomicInteger(0));
    }

    @Override
    public void beforeEach(ExtensionContext test) {
        test.getStore(NAMESPACE).put(OpenTest.class, OpenTest.begin(Scope.current()));
    }

    @Override
    public void afterEach(ExtensionContext test) {
        OpenTest open = test.getStore(NAMESPACE).remove(OpenTest.class, OpenTest.class);
        if (open == null) {
            return;
        }
        try {
            end(open, test.getExecutionException().orElse(null));
        } catch (Policy.Undecided undecided) {
            AtomicInteger left = test.getStore(NAMESPACE).get(AtomicInteger.class, AtomicInteger.class);
            if (left != null && left.decrementAndGet() == 0) {
                throw (AssertionError)
                        CaseTitles.titled(test, Policy.nothingDecided(String.valueOf(undecided.getMessage())));
            }
            throw (TestAbortedException) CaseTitles.titled(test, undecided);
        } catch (TestAbortedException skip) {
            throw (TestAbortedException) CaseTitles.titled(test, skip);
        } catch (AssertionFailedError failure) {
            throw (AssertionError) CaseTitles.titled(test, QuietFailures.quiet(test, failure));
        }
    }

    @Override
    public void interceptDynamicTest(
            Invocation<@Nullable Void> invocation, DynamicTestInvocationContext dynamic, ExtensionContext test)
            throws Throwable {
        OpenTest open = OpenTest.begin(Scope.current());
        try {
            invocation.proceed();
        } catch (Throwable thrown) {
            end(open, thrown);
            throw thrown;
        }
        end(open, null);
    }

    /** A test that has failed needs no second verdict. One that was aborted may still hold a failure. */
    private static void end(OpenTest open, @Nullable Throwable thrown) {
        try (open) {
            if (thrown == null || thrown instanceof TestAbortedException) {
                open.settle();
            }
        }
    }
}
