package dev.gemmguard.formula.random;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;

/** Counts the verdicts on random graphs, for docs/measurements.md. The arguments are the first seed and the count. */
public final class RandomGraphScores {
    private static final int MOST_BLOCKS_WHEN_SHALLOW = 6;

    private final Map<String, Map<String, Integer>> counts = new TreeMap<>();

    private RandomGraphScores() {}

    public static void main(String[] arguments) {
        long first = Long.parseLong(arguments[0]);
        RandomGraphScores scores = new RandomGraphScores();
        LongStream.range(first, first + Long.parseLong(arguments[1]))
                .forEach(seed -> scores.add(seed, new Trial(seed)));
        System.out.println("| Result | Passed | Undecided | Failed |\n|---|---|---|---|");
        scores.counts.forEach((kind, outcomes) -> {
            System.out.print("| " + kind + " |");
            List.of("passed", "undecided", "failed")
                    .forEach(outcome -> System.out.print(" " + outcomes.getOrDefault(outcome, 0) + " |"));
            System.out.println();
        });
    }

    private void add(long seed, Trial trial) {
        trial.wrongVerdicts().forEach(wrong -> System.out.println("seed " + seed + ": " + wrong));
        String depth = trial.graph.blocks.size() > MOST_BLOCKS_WHEN_SHALLOW ? ", deep" : ", shallow";
        trial.verdicts.forEach((kind, judgement) -> counts.computeIfAbsent(
                        kind.equals(Trial.REAL) ? kind + depth : kind, unused -> new TreeMap<>())
                .merge(Trial.outcome(judgement), 1, Integer::sum));
    }
}
