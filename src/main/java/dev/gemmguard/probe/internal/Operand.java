package dev.gemmguard.probe.internal;

import dev.gemmguard.precision.internal.FloatFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What multiplying by 1 shows about one operand. */
public final class Operand {
    private final Answers answers;
    private final boolean uniform;
    private final List<InputRule> rules;
    private final Evidence evidence;
    private final Optional<String> doubt;

    Operand(String name, Answers answers, ProbeCall bits, ProbeCall ties) {
        this.answers = answers;
        List<InputRule> fitting = new Fit<>(answers.of(bits, ties), InputRule.ALL, InputRule::explains).uniform();
        Fit<InputRule> known = new Fit<>(answers.of(bits, ties), InputRule.KNOWN, InputRule::explains);
        uniform = !fitting.isEmpty();
        doubt = fitting.stream()
                .filter(rule -> rule.terms() < fitting.get(0).terms())
                .findFirst()
                .map(rule -> "this shape has too few elements to tell " + name + "'s split from plain rounding to "
                        + rule.keptBits() + " bits");
        rules = uniform ? fitting.stream().filter(fitting.get(0)::hasWidthOf).toList() : known.mixture();
        if (uniform) {
            evidence = Evidence.Keeps.of(rules);
        } else if (rules.isEmpty()) {
            evidence = answers.wrong(
                    "a value of " + name + " times 1",
                    known.unexplained().isEmpty() ? known.beyond(InputRule.EXACT) : known.unexplained(),
                    bits,
                    ties);
        } else {
            // A tie value fits many formats, so only the full significands can place a fault.
            ProbeCall telling = answers.of(bits).stream().allMatch(rules.get(0)::explains) ? ties : bits;
            evidence = new Evidence.KeepsInPart(
                    weakest().keptBits(),
                    answers.locate(answer -> !rules.get(0).explains(answer), telling),
                    Evidence.Keeps.of(rules.subList(0, 1)));
        }
    }

    boolean isUniform() {
        return uniform;
    }

    /** If uniform, the rules that all fit; otherwise the rules that share the product; none if nothing fits. */
    List<InputRule> rules() {
        return rules;
    }

    InputRule weakest() {
        return rules.get(uniform ? 0 : rules.size() - 1);
    }

    Optional<String> doubt() {
        return doubt;
    }

    Evidence evidence() {
        return evidence;
    }

    /** The long sums that differ from what this operand's rules predict. */
    Stream<Answer> wrongSums(ProbeCall dense, FloatFormat output) {
        return answers.of(dense).stream()
                .filter(answer -> rules.stream()
                        .noneMatch(rule -> output.round(answer.terms() * rule.apply(Experiments.DENSE_VALUE))
                                == answer.observed()));
    }
}
