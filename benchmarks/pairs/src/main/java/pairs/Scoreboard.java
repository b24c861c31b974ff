package pairs;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.GemmGuard;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Judges each pair on several seeds, with GemmGuard and with two fixed deltas. */
public final class Scoreboard {
    private static final int SEEDS = 5;

    private enum Delta {
        TIGHT(1e-12, 1e-6),
        LOOSE(1e-9, 1e-4);

        final double ofDoubles;
        final double ofFloats;

        Delta(double ofDoubles, double ofFloats) {
            this.ofDoubles = ofDoubles;
            this.ofFloats = ofFloats;
        }
    }

    private Scoreboard() {}

    /** Takes "tuning" or "heldout", the first seed, and optionally a part of a name, for which it prints whole messages. */
    public static void main(String[] arguments) throws Exception {
        String part = arguments.length > 2 ? arguments[2] : "";
        long first = Long.parseLong(arguments[1]);
        Map<String, List<String>> outcomes = new TreeMap<>();
        for (long seed = first; seed < first + SEEDS; seed++) {
            for (Pair pair : arguments[0].equals("tuning") ? Tuning.pairs(seed) : HeldOut.pairs(seed)) {
                if (pair.name().contains(part)) {
                    List<String> own = outcomes.computeIfAbsent(pair.name(), name -> new ArrayList<>());
                    String verdict = judge(pair, !part.isEmpty());
                    if (verdict.equals("failed")) {
                        System.out.println(pair.name() + ", seed " + seed + ": " + ExactErrors.describe(pair));
                    }
                    own.add(verdict);
                    own.addAll(exceededDeltas(pair));
                }
            }
        }
        Map<String, Integer> totals = new TreeMap<>();
        outcomes.forEach((name, all) -> {
            Map<String, Integer> counts = new TreeMap<>();
            all.forEach(outcome -> counts.merge(outcome, 1, Integer::sum));
            counts.keySet().forEach(outcome -> totals.merge(outcome, 1, Integer::sum));
            System.out.println(name + ": " + counts);
        });
        System.out.println(outcomes.size() + " pairs. With each outcome on at least one seed: " + totals);
    }

    private static String judge(Pair pair, boolean prints) {
        try {
            CaseResult result = GemmGuard.configured().computes("pair", pair.kernel(), pair.plain());
            if (prints) {
                System.out.println(result);
            }
            return result.status().toString();
        } catch (GemmGuardException refusal) {
            if (prints) {
                System.out.println(refusal.getMessage());
            }
            return "refused";
        }
    }

    private static List<String> exceededDeltas(Pair pair) throws Exception {
        List<Number> got = numbers(pair.kernel().call()).toList();
        List<Number> plain = numbers(pair.plain().call()).toList();
        double error = IntStream.range(0, plain.size())
                .mapToDouble(
                        at -> Math.abs(got.get(at).doubleValue() - plain.get(at).doubleValue()))
                .reduce(0, Math::max);
        boolean isFloat = got.get(0) instanceof Float || plain.get(0) instanceof Float;
        return Stream.of(Delta.values())
                .filter(delta -> !(error <= (isFloat ? delta.ofFloats : delta.ofDoubles)))
                .map(delta -> "over the " + delta + " delta")
                .toList();
    }

    static Stream<Number> numbers(Object result) {
        return result instanceof Number number
                ? Stream.of(number)
                : IntStream.range(0, Array.getLength(result)).boxed().flatMap(at -> numbers(Array.get(result, at)));
    }
}
