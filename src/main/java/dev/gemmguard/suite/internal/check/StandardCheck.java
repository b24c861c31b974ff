package dev.gemmguard.suite.internal.check;

import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.suite.internal.search.Exploration;
import dev.gemmguard.suite.internal.shrink.Literals;
import dev.gemmguard.suite.internal.shrink.Shrinker;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** One of a test's standard cases. It explores the edges if they are its kind, and shrinks a failure. */
final class StandardCheck {
    private final Session session;
    private final Subject subject;
    private final Case workload;
    private final Case.Standard source;
    private final KernelTrial trial;

    StandardCheck(Session session, Subject subject, Case workload, Case.Standard source) {
        this.session = session;
        this.subject = subject;
        this.workload = workload;
        this.source = source;
        trial = new KernelTrial(session, subject, workload.computation(), source.otherSizes());
    }

    AccuracyCheck run() {
        Problem seeded = session.problem(source.seeded(), subject.mode);
        if (source.edges().isEmpty()) {
            List<Shaped> inputs = IntStream.range(0, seeded.inputs.size())
                    .mapToObj(input ->
                            Shaped.of(seeded.computation.inputs().get(input).sizes(), seeded.inputs.get(input)))
                    .toList();
            Problem problem = seeded.withExample(() -> example(trial.run(inputs)));
            return AccuracyCheck.run(session, subject, problem, () -> subject.compute(source.seeded(), problem));
        }
        Computation computation = workload.computation();
        return Exploration.run(
                        computation,
                        seeded.inputs,
                        subject.mode,
                        computation.seededIn(subject.mode),
                        input -> true,
                        source.edges().get(),
                        inputs -> Optional.of(trial.run(inputs)))
                .map(this::judge)
                .orElseGet(() -> AccuracyCheck.of(
                        session,
                        subject.entry(Kind.BUDGET, workload.name())
                                .skipped(
                                        Outcome.NOT_APPLICABLE,
                                        "the formula is not finite on normal values of these sizes, so it has no edges to try")
                                .build()));
    }

    private AccuracyCheck judge(Exploration.Found found) {
        Attempt attempt = found.attempt();
        List<Dense> inputs = attempt.inputs().stream().map(Shaped::values).toList();
        Problem problem = new Problem(workload.name(), workload.computation(), inputs, false)
                .foundAmongEdges(EdgeReport.of(found, subject.mode))
                .withExample(() -> example(attempt));
        if (attempt.results().isEmpty()) {
            return AccuracyCheck.misbehaved(session, subject, problem, attempt.way());
        }
        return AccuracyCheck.of(
                session,
                subject,
                problem,
                attempt.results().stream().map(HandedIn::of).toList());
    }

    private Optional<String> example(Attempt failure) {
        if (!session.needsExample(subject, failure)) {
            return Optional.empty();
        }
        return Shrinker.example(failure, trial::runIfFair, trial.variables(), Literals.JAVA);
    }
}
