package dev.gemmguard.suite.internal.check;

import dev.gemmguard.accuracy.internal.explanation.Explanation;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import java.util.Optional;

/** How much of a result the emulator predicts. That is a measurement: a kernel may honestly add in any other order. */
public final class EmulationCheck {
    public static final String NAME = "emulation";

    /** Deep enough for promotion and split-K to show, and small enough to search at once. */
    private static final Lowering SHAPE = Lowering.plain(128, 128, 1024);

    private EmulationCheck() {}

    public static Entry run(Session session, Subject subject) {
        Problem problem = session.problem(Case.seeded("normal", SHAPE, 0), subject.mode);
        return describe(
                subject,
                Explanation.of(
                        SHAPE,
                        problem.inputs,
                        subject.kernel().call(SHAPE, problem.inputs),
                        Optional.of(subject.mode)));
    }

    public static Entry describe(Subject subject, Explanation found) {
        return subject.entry(Kind.PROBE, NAME)
                .skipped(Outcome.MEASURED_ONLY, "measured only: an honest kernel need not match any recipe")
                .fact(Fact.SUMMARY, found)
                .fact(Fact.GPU, found.cards().get(0))
                .fact(Fact.DECLARATION, found.mode())
                .figure(Figure.SPLIT_K, found.splits())
                .figure(Figure.EQUAL_SHARE, (double) found.equal() / found.elements())
                .build();
    }
}
