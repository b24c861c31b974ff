package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.junit.internal.CaseTitles;
import dev.gemmguard.junit.internal.EndOfTest;
import dev.gemmguard.junit.internal.RunListener;
import dev.gemmguard.suite.GemmGuard;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.ArgumentsProvider;
import org.opentest4j.TestAbortedException;

/** Expands a {@link GemmTest} or a {@link LayerTest} into its cases. */
final class GemmCaseProvider implements ArgumentsProvider {
    /** The older of JUnit's two forms, because every release of JUnit 5 and 6 calls it. */
    @Override
    @SuppressWarnings("deprecation")
    public Stream<? extends Arguments> provideArguments(ExtensionContext context) {
        // Lazily, because newer releases replace the message of anything that this method throws.
        return Stream.of(context).flatMap(GemmCaseProvider::cases);
    }

    private static Stream<Arguments> cases(ExtensionContext context) {
        CasePlan test = CasePlan.of(context.getRequiredTestMethod(), context.getRequiredTestClass());
        Settings configured = Settings.from(
                context::getConfigurationParameter, System.getProperties().stringPropertyNames());
        Settings settings = test.profile().isEmpty() ? configured : configured.with(Setting.PROFILE, test.profile());
        Scope.Caller caller = RunListener.caller(
                context.getRequiredTestClass().getName(),
                context.getRequiredTestMethod().getName(),
                true);
        if (test.cases().isEmpty()) {
            throw new GemmGuardException(caller.name() + " has no workloads, so it would check nothing");
        }
        GemmGuard guard = guard(caller, settings);
        KnownCases.require(settings, List.copyOf(test.cases().keySet()));
        List<Arguments> cases = test.cases().entrySet().stream()
                .filter(each -> settings.selectsCase(each.getKey()))
                .flatMap(each -> CaseMode.selected(test.modes(), settings).stream()
                        .map(mode -> Arguments.of(each.getValue().make(guard, numbered(caller.name()), mode))))
                .toList();
        if (cases.isEmpty()) {
            throw new TestAbortedException(
                    Setting.MODE.key() + " and " + Setting.CASE.key() + " select none of this test's cases");
        }
        CaseTitles.useFor(context);
        EndOfTest.expect(context, (int)
                cases.stream().filter(each -> !isOfEdges(each.get()[0])).count());
        return cases.stream();
    }

    private static boolean isOfEdges(@Nullable Object testCase) {
        return (testCase instanceof FormulaCase formula && formula.isOfEdges())
                || (testCase instanceof LayerCase layer && layer.isOfEdges());
    }

    /** Runs on several threads have no order, so they share the plain name, and a golden only if they agree. */
    private static Supplier<String> numbered(String name) {
        AtomicInteger runs = new AtomicInteger();
        AtomicReference<@Nullable Thread> first = new AtomicReference<>();
        return () -> {
            first.compareAndSet(null, Thread.currentThread());
            int run = Thread.currentThread().equals(first.get()) ? runs.incrementAndGet() : 1;
            return name + (run == 1 ? "" : "-" + run);
        };
    }

    /** The cases keep their guard, so that they find their settings and their name on any thread. */
    private static GemmGuard guard(Scope.Caller caller, Settings settings) {
        try (Scope unused = Scope.current().enter(caller, Scope.Test.NONE, () -> settings)) {
            return GemmGuard.configured();
        }
    }
}
