package dev.gemmguard.scoreboard;

import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Counts false alarms, misses and undecided results, beside other projects' rules. */
public final class Scoreboard {
    private Scoreboard() {}

    /** The arguments are {@code development}, {@code held-out}, {@code layers}, {@code quantised} or {@code quantised-held-out} with a first seed, a count of cases and a profile; or {@code modes}. */
    public static void main(String[] arguments) {
        if (arguments[0].equals("modes")) {
            report("declared against really run, from the tensors alone", ModeTable.print());
        } else if (arguments[0].equals("layers")) {
            Map<String, Integer> byFlashRule = new ConcurrentHashMap<>();
            report(
                    "layers, " + arguments[3] + " profile",
                    LayerScores.score(
                            Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]), arguments[3], byFlashRule));
            System.out.println(
                    "wrong by FlashAttention's rule of twice the baseline's error: " + new TreeMap<>(byFlashRule));
        } else if (arguments[0].startsWith("quantised")) {
            List<Score> scores = QuantisedScores.score(
                    arguments[0].equals("quantised") ? Data.DEVELOPMENT : Data.HELD_OUT,
                    Integer.parseInt(arguments[1]),
                    Integer.parseInt(arguments[2]),
                    arguments[3]);
            report("quantised operands, " + arguments[3] + " profile", scores);
            reportPeers(scores);
        } else {
            List<Data> kinds = arguments[0].equals("development") ? Data.DEVELOPMENT : Data.HELD_OUT;
            List<Score> scores = Products.score(
                    kinds, Integer.parseInt(arguments[1]), Integer.parseInt(arguments[2]), arguments[3], 1 << 19);
            report(kinds.size() + " kinds of data, " + arguments[3] + " profile", scores);
            reportPeers(scores);
        }
    }

    static void report(String title, List<Score> scores) {
        System.out.println("-- " + title);
        scores.stream()
                .filter(Score::isWrong)
                .limit(Integer.getInteger("shown", 10))
                .forEach(score -> System.out.println(
                        (score.isHonest() ? "FALSE ALARM " : "MISS ") + score.what() + ": " + score.message()));
        Map<String, List<Score>> groups = new TreeMap<>(scores.stream()
                .collect(Collectors.groupingBy(score -> score.group().isEmpty() ? " honest" : score.group())));
        groups.put(
                "~ all faults",
                scores.stream().filter(score -> !score.isHonest()).toList());
        List<List<String>> rows = new ArrayList<>(
                List.of(List.of("kernels", "results", "passed", "with a warning", "undecided", "failed")));
        groups.forEach((group, own) -> rows.add(Stream.concat(
                        Stream.of(group.replaceFirst("^~? ", ""), Integer.toString(own.size())),
                        Stream.of(Score.Verdict.values())
                                .map(verdict -> Long.toString(own.stream()
                                        .filter(score -> score.verdict() == verdict)
                                        .count())))
                .toList()));
        System.out.println(Text.table(rows, Set.of(1, 2, 3, 4, 5)));
    }

    static void reportPeers(List<Score> scores) {
        BiFunction<String, Predicate<Score>, List<String>> row = (label, passes) -> List.of(
                label,
                Long.toString(scores.stream()
                        .filter(score -> score.isHonest() && !passes.test(score))
                        .count()),
                Long.toString(scores.stream()
                        .filter(score -> !score.isHonest() && passes.test(score))
                        .count()));
        List<List<String>> rows = new ArrayList<>(List.of(List.of("rule", "false alarms", "misses")));
        rows.add(List.of(
                "GemmGuard",
                Long.toString(scores.stream()
                        .filter(score -> score.isHonest() && score.isWrong())
                        .count()),
                Long.toString(scores.stream()
                        .filter(score -> !score.isHonest() && score.isWrong())
                        .count())));
        Stream.of(Peer.values())
                .forEach(peer ->
                        rows.add(row.apply(peer.label, score -> score.passedBy().contains(peer))));
        System.out.println(Text.table(rows, Set.of(1, 2)));
    }

    /** Those of a few small cases, for the tests. */
    public static List<String> falseAlarms(int cases) {
        return Products.score(Data.DEVELOPMENT, 0, cases, "strict", 1 << 14).stream()
                .filter(score -> score.isHonest() && score.isWrong())
                .map(Score::toString)
                .toList();
    }
}
