package dev.gemmguard.junit;

import dev.gemmguard.result.internal.Policy;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails the last case of a method whose every case was undecided, which would otherwise leave the build green. */
final class EveryCaseUndecided implements AfterEachCallback {
    private static final ExtensionContext.Namespace NAMESPACE =
            ExtensionContext.Namespace.create(EveryCaseUndecided.class);

    static void expect(ExtensionContext method, int cases) {
        method.getStore(NAMESPACE).put(AtomicInteger.class, new AtomicInteger(cases));
    }

    @Override
    public void afterEach(ExtensionContext invocation) {
        AtomicInteger left = invocation.getStore(NAMESPACE).get(AtomicInteger.class, AtomicInteger.class);
        if (left != null
                && invocation.getExecutionException().orElse(null) instanceof Policy.Undecided undecided
                && left.decrementAndGet() == 0) {
            throw Policy.nothingDecided(String.valueOf(undecided.getMessage()));
        }
    }
}
