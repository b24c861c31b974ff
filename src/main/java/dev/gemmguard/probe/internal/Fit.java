package dev.gemmguard.probe.internal;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiPredicate;

/** Which of some candidates, listed from the most precise down, explain a set of answers. */
final class Fit<C> {
    private final List<Answer> answers;
    private final List<C> candidates;
    private final BiPredicate<C, Answer> explains;
    private final List<C> uniform;

    Fit(List<Answer> answers, List<C> candidates, BiPredicate<C, Answer> explains) {
        this.answers = answers;
        this.candidates = candidates;
        this.explains = explains;
        uniform = candidates.stream()
                .filter(candidate -> answers.stream().allMatch(answer -> explains.test(candidate, answer)))
                .toList();
    }

    /** The candidates that explain every answer. */
    List<C> uniform() {
        return uniform;
    }

    /** The answers that no candidate explains. */
    List<Answer> unexplained() {
        return answers.stream()
                .filter(answer -> candidates.stream().noneMatch(candidate -> explains.test(candidate, answer)))
                .toList();
    }

    /** Where no one candidate will do: up to three that explain everything between them, the most precise first. */
    List<C> mixture() {
        List<Answer> left = new ArrayList<>(answers);
        List<C> chosen = new ArrayList<>();
        while (!left.isEmpty() && chosen.size() < 3) {
            C best = Collections.max(
                    candidates,
                    Comparator.comparingLong(candidate -> left.stream()
                            .filter(answer -> explains.test(candidate, answer))
                            .mapToLong(answer -> answer.region().elements)
                            .sum()));
            chosen.add(best);
            left.removeIf(answer -> explains.test(best, answer));
        }
        return left.isEmpty() ? candidates.stream().filter(chosen::contains).toList() : List.of();
    }

    /** The answers that a candidate leaves unexplained. */
    List<Answer> beyond(C candidate) {
        return answers.stream()
                .filter(answer -> !explains.test(candidate, answer))
                .toList();
    }
}
