package dev.gemmguard.junit.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Lazy;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.Subjects;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.suite.internal.Commands;
import dev.gemmguard.suite.internal.Sessions;
import dev.gemmguard.suite.internal.Setting;
import dev.gemmguard.suite.internal.Settings;
import java.util.List;
import java.util.UUID;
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

    private Settings settings = Settings.USUAL;

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        ConfigurationParameters parameters = plan.getConfigurationParameters();
        Sessions.enter(new Lazy<>(() -> Settings.from(parameters::get, parameters.keySet())));
        try {
            settings = Settings.from(parameters::get, List.of());
            settings.chooseDevice();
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
        result.getThrowable()
                .filter(error -> error instanceof GemmGuardException || error instanceof Subjects.Misbehaved)
                .ifPresent(error -> Sessions.ledger(settings)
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
            Sessions.setCaller(caller(method.getClassName(), method.getMethodName(), false));
        }
    }

    @Override
    public void testPlanExecutionFinished(TestPlan plan) {
        Sessions.leave();
        reporting(folder -> {
            Run run = folder.publish(runId(), Run.of(settings, Sessions.ledger(settings)));
            if (settings.isOn(Setting.UPDATE)) {
                Sessions.of(settings).updateSummary(run.entries()).forEach(System.out::println);
            }
            if (!run.entries().isEmpty()) {
                System.out.println("GemmGuard checks: " + run.counts() + ". Report: "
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
    public static Sessions.Caller caller(String className, String methodName, boolean hasCases) {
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
        return new Sessions.Caller(className.replace('$', '.') + "." + methodName, commands);
    }

    public static String selection(String mode, String name) {
        return property(Setting.MODE, mode) + property(Setting.CASE, name);
    }

    public static String property(Setting setting, String value) {
        return " -D" + setting.key() + "=" + Text.shellWord(value);
    }
}
