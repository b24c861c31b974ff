package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.junit.internal.RunListener;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.internal.Suite;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.ArgumentsProvider;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;
import org.opentest4j.TestAbortedException;

/** Expands a {@link GemmTest} into its cases. */
final class GemmCaseProvider implements ArgumentsProvider {
    /** The older of JUnit's two forms, because every release of JUnit 5 and 6 calls it. */
    @Override
    @SuppressWarnings("deprecation")
    public Stream<? extends Arguments> provideArguments(ExtensionContext context) {
        // Lazily, because newer releases replace the message of anything that this method throws.
        return Stream.of(context).flatMap(GemmCaseProvider::cases);
    }

    private static Stream<Arguments> cases(ExtensionContext context) {
        GemmTest test = AnnotationSupport.findAnnotation(context.getRequiredTestMethod(), GemmTest.class)
                .orElseThrow();
        Settings configured = Settings.from(
                context::getConfigurationParameter, System.getProperties().stringPropertyNames());
        Settings settings = test.profile().isEmpty() ? configured : configured.with(Setting.PROFILE, test.profile());
        Scope.Caller caller = RunListener.caller(
                context.getRequiredTestClass().getName(),
                context.getRequiredTestMethod().getName(),
                true);
        List<Workload> workloads = workloads(test, context.getRequiredTestClass());
        List<DeclaredMode> modes = modes(test);
        if (modes.isEmpty() || workloads.isEmpty()) {
            throw new GemmGuardException(caller.name() + " has no modes or no workloads, so it would check nothing");
        }
        GemmGuard guard = guard(caller, settings);
        KnownCases.require(settings, workloads.stream().map(Workload::name).toList());
        List<Arguments> cases = workloads.stream()
                .filter(workload -> settings.selectsCase(workload.name()))
                .flatMap(workload -> modes.stream()
                        .filter(mode -> settings.selects(Handles.open(mode)))
                        .map(mode ->
                                Arguments.of(new GemmCase(guard, caller.name(), mode, workload, new AtomicInteger()))))
                .toList();
        if (cases.isEmpty()) {
            throw new TestAbortedException(
                    Setting.MODE.key() + " and " + Setting.CASE.key() + " select none of this test's cases");
        }
        return cases.stream();
    }

    private static List<DeclaredMode> modes(GemmTest test) {
        boolean unset = test.declared().length > 0 && List.of(test.modes()).equals(List.of(PrecisionMode.FP32));
        return Stream.concat(
                        unset ? Stream.empty() : Stream.of(test.modes()).map(DeclaredMode::of),
                        Stream.of(test.declared()).map(DeclaredMode::parse))
                .distinct()
                .toList();
    }

    /** The cases keep their guard, so that they find their settings and their name on any thread. */
    private static GemmGuard guard(Scope.Caller caller, Settings settings) {
        try (Scope unused = Scope.current().enter(caller, "", () -> settings)) {
            return GemmGuard.configured();
        }
    }

    static List<Workload> workloads(GemmTest test, Class<?> testClass) {
        List<Workload> workloads = new ArrayList<>();
        if (test.shapes().length > 0 || test.workloads().isEmpty()) {
            workloads.addAll(Suite.seededWorkloads(
                    Arrays.stream(test.shapes()).map(Operation::parse).toList(), List.of(test.values())));
        }
        if (!test.workloads().isEmpty()) {
            Method method = ReflectionSupport.findMethod(testClass, test.workloads())
                    .filter(found -> java.lang.reflect.Modifier.isStatic(found.getModifiers())
                            && Collection.class.isAssignableFrom(found.getReturnType()))
                    .orElseThrow(() -> new GemmGuardException(testClass.getName()
                            + " needs a method 'static List<Workload> " + test.workloads() + "()'"));
            ((Collection<?>) Objects.requireNonNull(ReflectionSupport.invokeMethod(method, null)))
                    .forEach(workload -> workloads.add((Workload) workload));
        }
        if (workloads.stream().map(Workload::name).distinct().count() < workloads.size()) {
            throw new GemmGuardException("two workloads share a name, and would share a golden: " + workloads);
        }
        return workloads;
    }
}
