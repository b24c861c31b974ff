package dev.gemmguard.junit.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Subjects;
import dev.gemmguard.report.internal.Hints;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.Session;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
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
    /** Surefire passes every fork of one build the same start time. */
    private static final Pattern SUREFIRE_RUN = Pattern.compile("(\\d{4}-\\d\\d-\\d\\dT[\\d_-]+)-jvmRun\\d+");

    /** These take any value, so a report can be written however wrong the other settings are. */
    private static final List<Setting> FOR_REPORTS = List.of(Setting.REPORTS, Setting.RUN, Setting.ENVIRONMENT);

    private final Map<String, Scope> tests = new ConcurrentHashMap<>();
    private Settings settings = Settings.USUAL;
    private Scope run = Scope.current();

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        ConfigurationParameters parameters = plan.getConfigurationParameters();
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
        reporting(folder -> folder.begin(runId()));
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        Optional.ofNullable(tests.remove(test.getUniqueId())).ifPresent(Scope::close);
        result.getThrowable()
                .filter(error -> error instanceof GemmGuardException || error instanceof Subjects.Misbehaved)
                .ifPresent(error -> Session.ledgerOf(run)
                        .addError(
                                test.getSource().orElse(null) instanceof MethodSource method
                                        ? caller(method.getClassName(), method.getMethodName(), false)
                                                .name()
                                        : test.getDisplayName(),
                                error));
    }

    @Override
    public void executionStarted(TestIdentifier test) {
        if (test.getSource().orElse(null) instanceof MethodSource method) {
            tests.put(
                    test.getUniqueId(),
                    run.enter(caller(method.getClassName(), method.getMethodName(), false), run::settings));
        }
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        run.close();
        Ledger ledger = Session.ledgerOf(run);
        reporting(folder -> {
            Run whole = folder.publish(runId(), Run.of(settings, ledger));
            if (settings.isOn(Setting.UPDATE)) {
                new Session(settings, ledger).updateSummary(whole.entries()).forEach(System.out::println);
            }
            Hints.advice(ledger.entries()).forEach(System.out::println);
            if (!whole.entries().isEmpty()) {
                System.out.println("GemmGuard checks: " + whole.counts() + ". Report: "
                        + folder.folder().resolve(ReportFolder.HTML));
            }
        });
    }

    /** A listener cannot fail a build, so it says what went wrong. */
    private void reporting(Consumer<ReportFolder> step) {
        try {
            step.accept(new ReportFolder(settings.path(Setting.REPORTS)));
        } catch (GemmGuardException e) {
            System.err.println("GemmGuard wrote no report: " + e.getMessage());
        }
    }

    private String runId() {
        return settings.optional(Setting.RUN)
                .or(() -> SUREFIRE_RUN
                        .matcher(System.getProperty("sun.java.command", ""))
                        .results()
                        .map(found -> found.group(1))
                        .findFirst())
                .orElse(THIS_JVM);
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
