package dev.gemmguard.junit;

import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;
import org.junit.platform.launcher.listeners.TestExecutionSummary;

/** Runs a user's test method as a build tool does: through a launcher, with its listeners. */
final class Launches {
    private Launches() {}

    /** The reports and the goldens go into the folder. */
    static TestExecutionSummary run(
            Class<?> tests, String name, Path folder, Map<String, String> settings, TestExecutionListener... others) {
        Method method = Stream.of(tests.getDeclaredMethods())
                .filter(each -> each.getName().equals(name))
                .findFirst()
                .orElseThrow();
        LauncherDiscoveryRequest request = LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectMethod(tests, method))
                .configurationParameter(
                        "gemmguard.reports", folder.resolve("reports").toString())
                .configurationParameter(
                        "gemmguard.golden", folder.resolve("golden").toString())
                .configurationParameter("gemmguard.run", UUID.randomUUID().toString())
                .configurationParameters(settings)
                .build();
        SummaryGeneratingListener listener = new SummaryGeneratingListener();
        Launcher launcher = LauncherFactory.create();
        Stream.of(others).forEach(launcher::registerTestExecutionListeners);
        launcher.execute(request, listener);
        return listener.getSummary();
    }

    /** How many tests passed, were aborted and failed. */
    static List<Long> counts(TestExecutionSummary summary) {
        return List.of(summary.getTestsSucceededCount(), summary.getTestsAbortedCount(), summary.getTestsFailedCount());
    }
}
