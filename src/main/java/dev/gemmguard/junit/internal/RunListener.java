package dev.gemmguard.junit.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Shutdown;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.report.internal.FailureGroup;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.Warnings;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.result.internal.UnreadResults;
import dev.gemmguard.suite.internal.check.Session;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.junit.platform.engine.ConfigurationParameters;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** Gives matchers the JUnit configuration and the running test's name, and writes the reports when the tests end. */
public final class RunListener implements TestExecutionListener {
    private static final String THIS_JVM = UUID.randomUUID().toString();
    private static final String SET_BY_GRADLE = "org.gradle.test.worker";

    /** These take any value, so a report can be written however wrong the other settings are. */
    private static final List<Setting> FOR_REPORTS = List.of(Setting.REPORTS, Setting.RUN, Setting.ENVIRONMENT);

    private final Map<String, Scope> tests = new ConcurrentHashMap<>();
    private Settings settings = Settings.USUAL;
    private final Set<String> ran = ConcurrentHashMap.newKeySet();
    private String runId = THIS_JVM;
    private ReportFolder folder = new ReportFolder(settings.path(Setting.REPORTS));
    private Scope run = Scope.current();
    private Autodetection autodetection = Autodetection.UNTOUCHED;
    private Optional<Shutdown> interruption = Optional.empty();

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        ConfigurationParameters parameters = plan.getConfigurationParameters();
        autodetection = Autodetection.switchOn(parameters);
        run = Scope.ofRun(() -> Settings.from(parameters::get, parameters.keySet()));
        try {
            settings = Settings.from(parameters::get, List.of());
        } catch (GemmGuardException e) {
            // The tests that use the settings will fail with this.
            settings = Settings.from(
                    key -> parameters
                            .get(key)
                            .filter(value ->
                                    FOR_REPORTS.stream().map(Setting::key).anyMatch(key::equals)),
                    List.of());
        }
        ran.clear();
        folder = new ReportFolder(settings.path(Setting.REPORTS));
        reporting(() -> {
            runId = settings.optional(Setting.RUN)
                    .or(() -> Build.current()
                            .map(build -> build.runId(folder.folder().resolve("parts"))))
                    .orElse(THIS_JVM);
            folder.begin(runId);
            if (!runId.equals(THIS_JVM)) {
                Ledger.of(run).nameRun(runId);
            }
            interruption = Optional.of(folder.keepOnInterrupt(runId, settings, Ledger.of(run)));
        });
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        result.getThrowable()
                .filter(error -> error instanceof GemmGuardException
                        || error instanceof Subjects.Misbehaved
                        || isOwnLinkageError(error))
                .ifPresent(error -> Ledger.of(run)
                        .addError(
                                test.getSource().orElse(null) instanceof MethodSource method
                                        ? caller(method.getClassName(), method.getMethodName(), false)
                                                .name()
                                        : test.getDisplayName(),
                                error));
        boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
        Ledger.of(run).finished(idOf(test), failed);
        if (failed) {
            UnreadResults.of(run).forget(idOf(test));
        }
        Optional.ofNullable(tests.remove(test.getUniqueId())).ifPresent(Scope::close);
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.getSource().orElse(null) instanceof MethodSource method) {
            tests.put(
                    test.getUniqueId(),
                    run.enter(
                            caller(method.getClassName(), method.getMethodName(), false),
                            new Scope.Test(
                                    idOf(test),
                                    test.getUniqueIdObject()
                                            .getLastSegment()
                                            .getType()
                                            .equals("method")),
                            run::settings));
            if (test.isTest()) {
                ran.add(idOf(test));
            }
        }
    }

    /** A rerun replaces a test's results only in its own JVM. Another JVM may run it under other settings. */
    private static String idOf(TestIdentifier test) {
        return THIS_JVM + test.getUniqueId();
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        autodetection.close();
        run.close();
        interruption.ifPresent(Shutdown::close);
        Ledger ledger = Ledger.of(run);
        reporting(() -> {
            Run whole = folder.publish(runId, Run.of(settings, ledger), ran, ledger.tests());
            if (settings.isOn(Setting.UPDATE)) {
                new Session(settings, ledger).updateSummary(whole.entries()).forEach(System.out::println);
            }
            Warnings.of(ledger.entries()).forEach(warning -> System.out.println("GemmGuard warns: " + warning));
            FailureGroup.of(ledger.entries()).forEach(cause -> System.out.println("GemmGuard found: " + cause));
            Hints.advice(ledger.entries()).forEach(System.out::println);
            if (!whole.entries().isEmpty()) {
                System.out.println("GemmGuard checks: " + whole.counts() + ". Report: "
                        + folder.folder().resolve(ReportFolder.HTML));
            }
        });
    }

    /** JUnit would only log an exception from here, so this prints its message instead. */
    private void reporting(Runnable step) {
        try {
            step.run();
        } catch (GemmGuardException | LinkageError e) {
            System.err.println("GemmGuard wrote no report: " + e.getMessage());
        }
    }

    /** A library that GemmGuard needs is missing. */
    private static boolean isOwnLinkageError(Throwable error) {
        return error instanceof LinkageError
                && Stream.of(error.getStackTrace())
                        .anyMatch(frame -> frame.getClassName().startsWith("dev.gemmguard."));
    }

    /** A test as the subject of its checks. If it has cases, the command selects one. */
    public static Scope.Caller caller(String className, String methodName, boolean hasCases) {
        String test = System.getProperty(SET_BY_GRADLE) != null
                ? "gradle test --tests " + Text.shellWord(className + "." + methodName)
                : "mvn test -Dtest="
                        + Text.shellWord(className.substring(className.lastIndexOf('.') + 1) + "#" + methodName);
        Commands commands = new Commands() {
            @Override
            public String rerun(String subject, String mode, String name) {
                return test + (hasCases ? selection(mode, name) : "");
            }

            @Override
            public String record(String subject, String mode, String name) {
                return test + property(Setting.UPDATE, "true");
            }
        };
        return new Scope.Caller(className.replace('$', '.') + "." + methodName, commands, hasCases);
    }

    public static String selection(String mode, String name) {
        return property(Setting.MODE, mode) + property(Setting.CASE, name);
    }

    public static String property(Setting setting, String value) {
        return " -D" + setting.key() + "=" + Text.shellWord(value);
    }
}
