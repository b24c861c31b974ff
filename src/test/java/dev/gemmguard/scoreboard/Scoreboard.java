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

    /**
     * The arguments are {@code products}, {@code layers} or {@code quantised}, then {@code development} or {@code held-out},
     * a first seed and a count of cases; or {@code modes} and a seed. {@code -Dshown} and {@code -Dwarnings} list results.
     */
    public static void main(String[] arguments) {
        if (arguments[0].equals("modes")) {
            report(
                    "declared against really run, from the tensors alone",
                    ModeTable.print(Integer.parseInt(arguments[1])));
            return;
        }
        List<Data> kinds = arguments[1].equals("development") ? Data.DEVELOPMENT : Data.HELD_OUT;
        int first = Integer.parseInt(arguments[2]);
        int cases = Integer.parseInt(arguments[3]);
        String title = arguments[0] + ", " + kinds.size() + " " + arguments[1] + " kinds of data";
        if (arguments[0].equals("layers")) {
            Map<String, Integer> byFlashRule = new ConcurrentHashMap<>();
            report(title, LayerScores.score(kinds, first, cases, 2500, byFlashRule));
            System.out.println(
                    "wrong by FlashAttention's rule of twice the baseline's error: " + new TreeMap<>(byFlashRule));
        } else {
            List<Score> scores = arguments[0].equals("quantised")
                    ? QuantisedScores.score(kinds, first, cases, "default")
                    : Products.score(kinds, first, cases, "default", 1 << 19, 1);
            report(title, scores);
            reportPeers(seen(scores));
        }
    }

    private static List<Score> seen(List<Score> scores) {
        return scores.stream()
                .filter(score -> score.verdict() != Score.Verdict.UNSEEN)
                .toList();
    }

    static void report(String title, List<Score> all) {
        List<Score> scores = seen(all);
        System.out.println("-- " + title);
        scores.stream()
                .filter(score ->
                        score.isWrong() || (Boolean.getBoolean("warnings") && score.verdict() == Score.Verdict.FLAGGED))
                .limit(Integer.getInteger("shown", 10))
                .forEach(score ->
                        System.out.println((!score.isWrong() ? "WARNING " : score.isHonest() ? "FALSE ALARM " : "MISS ")
                                + score.what() + ": " + score.message()));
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
                                .filter(verdict -> verdict != Score.Verdict.UNSEEN)
                                .map(verdict -> Long.toString(own.stream()
                                        .filter(score -> score.verdict() == verdict)
                                        .count())))
                .toList()));
        System.out.println(Text.table(rows, Set.of(1, 2, 3, 4, 5)));
        System.out.println("faults that no method could see: "
                + all.stream()
                        .filter(score -> score.verdict() == Score.Verdict.UNSEEN)
                        .collect(Collectors.groupingBy(Score::message, TreeMap::new, Collectors.counting())));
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

    /** A quick slice of each board, on seeds where every verdict is right: what it got wrong, and how many faults it caught. */
    public record Slice(List<String> wrong, long caught) {}

    public static Slice slice() {
        List<Score> scores = Stream.of(
                        Products.score(Data.DEVELOPMENT, 0, 66, "default", 1 << 15, 32),
                        QuantisedScores.score(Data.DEVELOPMENT, 0, 20, "default"),
                        LayerScores.score(Data.DEVELOPMENT, 0, 10, 200, new ConcurrentHashMap<>()))
                .flatMap(List::stream)
                .toList();
        return new Slice(
                scores.stream().filter(Score::isWrong).map(Score::toString).toList(),
                scores.stream()
                        .filter(score -> !score.isHonest() && score.verdict() == Score.Verdict.FAILED)
                        .count());
    }

    /** Those of a few small cases under the strict profile, for the tests. */
    public static List<String> falseAlarms(int cases) {
        return Products.score(Data.DEVELOPMENT, 0, cases, "strict", 1 << 14, 1).stream()
                .filter(score -> score.isHonest() && score.isWrong())
                .map(Score::toString)
                .toList();
    }
}
