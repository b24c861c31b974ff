package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.internal.Rows;
import dev.gemmguard.code.internal.rewrite.Loaders;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.golden.internal.Goldens;
import dev.gemmguard.golden.internal.Snapshot;
import dev.gemmguard.precision.internal.Recipe;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** Holds a kernel to its plain version: on what the two captured, or on a formula test's data. */
public final class CodeCheck {
    private final Session session;
    private final String subject;
    private final Commands commands;
    private final Optional<Recipe> declared;
    private final Object kernel;
    private final Loaders loaders = Scope.current().shared(Loaders.class, Loaders.class, Loaders::new);

    public CodeCheck(Session session, String subject, Commands commands, Optional<Recipe> declared, Object kernel) {
        this.session = session;
        this.subject = subject;
        this.commands = commands;
        this.declared = declared;
        this.kernel = kernel;
        declared.filter(mode -> mode.quantises() || mode.isInteger()).ifPresent(mode -> {
            throw new GemmGuardException(mode + " is a mode for products; write the quantising into the plain code");
        });
    }

    public AccuracyCheck against(Object plain) {
        if (plain instanceof StandardRows rows) {
            return new CodeOnRows(this, session, rows).run();
        }
        try (CodeComparison comparison = compare(plain, Rows.AS_CAPTURED)) {
            return judge(comparison, nameOf(comparison), problem -> problem);
        }
    }

    /** The invocations of a parameterised test share their name, so their inputs tell their goldens apart. */
    private String nameOf(CodeComparison comparison) {
        Scope.Test test = Scope.current().test();
        return test.isWholeMethod() || test.id().isEmpty() || !comparison.faults.isEmpty()
                ? comparison.name()
                : Goldens.byInputs(
                        comparison.name(),
                        Snapshot.of(comparison.computation("").results().get(0), comparison.inputs()));
    }

    CodeComparison compare(Object plain, Rows rows) {
        return new CodeComparison(kernel, plain, rows, declared, loaders);
    }

    Subject subject(Recipe mode) {
        return Subject.recorded(subject, mode, commands);
    }

    Optional<Recipe> declared() {
        return declared;
    }

    AccuracyCheck judge(CodeComparison comparison, String name, UnaryOperator<Problem> searches) {
        Problem problem = searches.apply(new Problem(name, comparison.computation(name), comparison.inputs(), false));
        problem.notes = comparison.notes();
        if (!comparison.faults.isEmpty()) {
            return AccuracyCheck.misbehaved(
                    session, subject(comparison.mode(0)), problem, String.join("; ", comparison.faults));
        }
        problem.blame = comparison::blame;
        List<HandedIn> results = comparison.results().stream().map(HandedIn::of).toList();
        List<Subject> subjects = IntStream.range(0, results.size())
                .mapToObj(result -> subject(comparison.mode(result)))
                .toList();
        return AccuracyCheck.of(session, subjects, problem, results);
    }
}
