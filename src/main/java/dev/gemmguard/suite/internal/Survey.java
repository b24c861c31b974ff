package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.EmulationCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.check.TimingCheck;
import java.util.ArrayList;
import java.util.List;

/** What is asked of a new machine, beyond the suite. */
public final class Survey {
    private static final Case LARGE = Case.seeded("normal", Lowering.plain(2048, 2048, 2048), 0);
    private static final Lowering SMALL = Lowering.plain(16, 16, 16);

    private Survey() {}

    public static List<Suite.Step> steps(Suite suite, List<String> names) {
        if (names.isEmpty()) {
            throw new GemmGuardException("--survey needs --backend");
        }
        Session session = suite.session();
        List<Suite.Step> steps = new ArrayList<>();
        for (Backend backend : names.stream().distinct().map(Backends::named).toList()) {
            List<Subject> subjects = suite.subjects(backend);
            for (Subject subject : subjects) {
                steps.add(new Suite.Step(
                        backend.name(),
                        subject.mode.toString(),
                        LARGE.name(),
                        false,
                        () -> List.of(AccuracyCheck.run(session, subject, LARGE).entry())));
                steps.add(new Suite.Step(
                        backend.name(),
                        subject.mode.toString(),
                        EmulationCheck.NAME,
                        false,
                        () -> List.of(session.record(EmulationCheck.run(session, subject)))));
            }
            if (suite.timed() && backend.origin() != Origin.EMULATED && !subjects.isEmpty()) {
                steps.add(new Suite.Step(
                        backend.name(),
                        "",
                        TimingCheck.name(SMALL),
                        false,
                        () -> suite.time(backend, subjects, SMALL, false)));
            }
        }
        return steps;
    }
}
