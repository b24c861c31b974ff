package dev.gemmguard.code.internal;

import dev.gemmguard.internal.Text;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Finds the source lines whose roundings cost the most, by rounding only some at random and halving the costliest group. */
public final class CostlyLines {
    private static final int DRAWS = 8;
    private static final int MOST_HALVINGS = 40;

    /** A source line, with its share of the variance of all lines. */
    public record Line(int number, StackTraceElement frame, double share) {
        /** As a stack trace has it, so that an IDE can open it. */
        @Override
        public String toString() {
            return "    at " + frame + ": " + Text.percent(share);
        }
    }

    private record Group(List<Integer> lines, double variance) {}

    private CostlyLines() {}

    /**
     * The costliest first.
     *
     * @param gain how far the chosen lines' roundings are magnified, so that those of the other lines do not count
     * @param variance of one run's results
     */
    public static List<Line> of(
            RewrittenCode code, Sampler sampler, double gain, ToDoubleFunction<List<double[]>> variance, int most) {
        Function<List<Integer>, Group> measure = lines -> {
            BitSet chosen = new BitSet();
            lines.forEach(chosen::set);
            List<List<double[]>> runs = sampler.ofLines(chosen, gain, DRAWS);
            // A line whose roundings break the code costs more than any other.
            double mean = runs.stream().mapToDouble(variance).average().orElse(Float.MAX_VALUE);
            return new Group(lines, mean <= Float.MAX_VALUE ? mean : Float.MAX_VALUE);
        };
        PriorityQueue<Group> groups = new PriorityQueue<>(Comparator.comparingDouble(group -> -group.variance()));
        groups.add(measure.apply(code.linesMet().stream().boxed().toList()));
        List<Group> found = new ArrayList<>();
        for (int halvings = 0; halvings < MOST_HALVINGS && found.size() < most && !groups.isEmpty(); ) {
            Group costliest = groups.remove();
            int count = costliest.lines().size();
            if (count == 1) {
                found.add(costliest);
            } else if (count > 1 && costliest.variance() > 0) {
                groups.add(measure.apply(costliest.lines().subList(0, count / 2)));
                groups.add(measure.apply(costliest.lines().subList(count / 2, count)));
                halvings++;
            }
        }
        double total = Stream.concat(found.stream(), groups.stream())
                .mapToDouble(Group::variance)
                .sum();
        return found.stream()
                .filter(group -> group.variance() > 0)
                .sorted(Comparator.comparingDouble(group -> -group.variance()))
                .map(group ->
                        new Line(group.lines().get(0), code.line(group.lines().get(0)), group.variance() / total))
                .toList();
    }

    /** The lines of a failure's message. The relative error is that of the code's own roundings. */
    public static List<String> describe(
            RewrittenCode code, Sampler sampler, double relativeError, ToDoubleFunction<List<double[]>> variance) {
        // Magnified roundings must still leave the result a few bits, or their effect is no longer in proportion.
        double gain = Math.min(0x1p10, 0x1p-6 / relativeError);
        return of(code, sampler, gain < 2 ? 0 : gain, variance, 3).stream()
                .filter(line -> line.share() >= 0.01)
                .map(Line::toString)
                .toList();
    }
}
