package dev.gemmguard.junit.internal;

import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.result.internal.UnreadResults;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.junit.platform.launcher.LauncherSession;
import org.junit.platform.launcher.LauncherSessionListener;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestPlan;
import org.opentest4j.AssertionFailedError;

/**
 * Fails the build on unread results that {@link EndOfTest} could not assert on. JUnit only logs what an execution listener
 * throws, but what a session listener throws reaches the build tool.
 */
public final class EndOfSession implements LauncherSessionListener, TestExecutionListener {
    private static final int MOST_SHOWN = 3;

    private final Set<UnreadResults> runs = new LinkedHashSet<>();

    @Override
    public void launcherSessionOpened(LauncherSession session) {
        session.getLauncher().registerTestExecutionListeners(this);
    }

    /** {@link RunListener} was registered earlier, so it has opened the run's scope by now. */
    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        runs.add(UnreadResults.of(Scope.current()));
    }

    @Override
    public void launcherSessionClosed(LauncherSession session) {
        List<String> failures =
                runs.stream().flatMap(run -> run.failures().stream()).toList();
        runs.clear();
        if (failures.isEmpty()) {
            return;
        }
        List<String> shown = failures.stream().limit(MOST_SHOWN).toList();
        throw new AssertionFailedError("GemmGuard fails this run: no test read the verdict of " + failures.size()
                + " of its results that did not pass. Call assertPassed() on each, or assert on its status() if it is"
                + " not meant to pass.\n" + String.join("\n", shown));
    }
}
