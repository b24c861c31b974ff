package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.backend.internal.remote.RemoteGemm;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.EmulationCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.check.TimingCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What is asked of a new machine, beyond the suite. */
public final class Survey {
    private static final Case LARGE = Case.seeded("normal", Lowering.plain(2048, 2048, 2048), 0);
    private static final Lowering SMALL = Lowering.plain(16, 16, 16);

    private static final List<String> FORMULAS = List.of("rms-norm", "layer-norm", "softmax");
    private static final List<Recipe> MODES_OF_FORMULAS =
            Stream.of("fp32", "bf16-out16", "fp16-out16").map(Presets::named).toList();

    private Survey() {}

    private static List<Suite.Step> formulas(Session session, Backend backend, Recipe mode) {
        List<Suite.Step> steps = new ArrayList<>();
        if (MODES_OF_FORMULAS.contains(mode)
                && backend.gemm(Handles.wrap(DeclaredMode.class, mode)) instanceof RemoteGemm remote) {
            for (String name : FORMULAS) {
                for (Case each : LayerParser.standardCases(name)) {
                    remote.formula(name, each.computation())
                            .map(kernel -> Subject.of(backend.name(), kernel, mode, Commands.NONE))
                            .ifPresent(subject -> steps.add(new Suite.Step(
                                    backend.name(),
                                    mode.toString(),
                                    each.name(),
                                    false,
                                    () -> AccuracyCheck.run(session, subject, each)
                                            .entries(false))));
                }
            }
        }
        return steps;
    }

    public static List<Suite.Step> steps(Suite suite, List<String> names) {
        if (names.isEmpty()) {
            throw new GemmGuardException("--survey needs --backend");
        }
        Session session = suite.session();
        List<Suite.Step> steps = new ArrayList<>();
        for (Backend backend : names.stream().distinct().map(Backends::named).toList()) {
            List<Subject> subjects = suite.subjects(backend);
            for (Subject subject : subjects) {
                steps.addAll(formulas(session, backend, subject.mode));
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
