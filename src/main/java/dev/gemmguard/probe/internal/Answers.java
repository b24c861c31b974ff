package dev.gemmguard.probe.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Everything that one probe's calls returned. */
record Answers(View view, Map<ProbeCall, List<Answer>> byCall) {
    List<Answer> of(ProbeCall... calls) {
        return Arrays.stream(calls)
                .flatMap(call -> byCall.getOrDefault(call, List.of()).stream())
                .toList();
    }

    int k() {
        return view.shape().k();
    }

    /** Where those of the given calls' answers lie that match. */
    String locate(Predicate<Answer> matches, ProbeCall... calls) {
        Map<Boolean, List<Answer>> split = of(calls).stream().collect(Collectors.partitioningBy(matches));
        return view.locate(
                Region.of(split.getOrDefault(true, List.of()), split.getOrDefault(false, List.of())),
                Region.of(of(calls)).positions);
    }

    /** That some answers are no rounding of the exact ones, how wrong they are, and where. */
    Evidence.Wrong wrong(String experiment, List<Answer> wrong, ProbeCall... calls) {
        double worst = wrong.stream()
                .mapToDouble(answer -> Math.abs(answer.observed() / answer.exact() - 1))
                .filter(Double::isFinite)
                .max()
                .orElse(1);
        int bits = (int) Math.max(0, -Math.log(worst) / Math.log(2));
        return new Evidence.Wrong(experiment, bits, locate(new HashSet<>(wrong)::contains, calls));
    }

    List<String> coverage() {
        List<String> limits = new ArrayList<>(view.limits());
        int singly = Math.min(
                Region.of(of(ProbeCall.BITS_A)).positions.cardinality(),
                Region.of(of(ProbeCall.BITS_B)).positions.cardinality());
        int inSums = Math.min(
                Region.of(of(ProbeCall.DENSE_A)).positions.cardinality(),
                Region.of(of(ProbeCall.DENSE_B)).positions.cardinality());
        if (singly < k()) {
            limits.add("the result has too few elements to test all of k one position at a time: " + singly + " of "
                    + k() + " were tested for every bit, and " + (inSums == k() ? "all" : inSums)
                    + " in sums that show formats of up to 11 bits");
        }
        if (Math.min(view.shape().m(), view.shape().n()) < 6) {
            limits.add("with fewer than 6 rows or columns, not every extreme exponent was tried in both operands");
        }
        if (k() < 3) {
            limits.add("with k = " + k() + ", "
                    + (k() == 1
                            ? "nothing is added, so the accumulator was not measured"
                            : "the accumulator cannot be told from the output"));
        }
        return limits;
    }
}
