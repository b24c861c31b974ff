package dev.gemmguard.suite.internal.advice;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.formula.Costs;
import dev.gemmguard.emulation.internal.Peaks;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundProgram;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntBinaryOperator;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Gives each product of a model the mode that saves most time within a limit on the outputs' error. Costs add in quadrature. */
public final class Planner {
    private static final List<String> USUAL_MODES = List.of("fp32", "tf32", "fp16", "bf16");

    /** The knapsack's capacity, in parts of the squared error that is allowed. */
    private static final int PARTS = 4096;

    /** A plan that its own run does not confirm is made again with less room. */
    private static final int ATTEMPTS = 8;

    private static final int MOST_LISTED = 6;

    private final Costs costs;
    private final Peaks peaks;
    private final List<String> names;
    private final double[] work;

    /** The cheapest first. */
    private final List<Recipe> modes;

    private final double[][] errors;

    private Planner(Advisor.Question question, Costs costs, Consumer<String> starting) {
        this.costs = costs;
        peaks = Peaks.of(question.card());
        modes = (question.modes().isEmpty()
                        ? USUAL_MODES.stream().map(Presets::named).filter(mode -> peaks.speedup(mode) > 0)
                        : question.modes().stream())
                .distinct()
                .sorted(Comparator.<Recipe>comparingDouble(mode -> -peaks.speedup(mode))
                        .thenComparingInt(mode -> -mode.a().bits()))
                .toList();
        for (Recipe mode : modes) {
            if (mode.quantises()
                    || mode.isInteger()
                    || mode.isSplit()
                    || mode.isWide()
                    || mode.accumulator().format() != FloatFormat.FP32
                    || peaks.speedup(mode) == 0) {
                throw new GemmGuardException("a plan takes modes that the " + question.card()
                        + " has, and that round their operands once and add in float32, and not " + mode);
            }
        }
        names = List.copyOf(costs.work().keySet());
        work = costs.work().values().stream().mapToDouble(each -> each).toArray();
        errors = names.parallelStream()
                .map(name -> {
                    starting.accept(name);
                    return modes.stream()
                            .mapToDouble(mode -> mode.equals(Presets.FP32) ? 0 : costs.alone(name, mode))
                            .toArray();
                })
                .toArray(double[][]::new);
    }

    public static ModePlan plan(Advisor.Question question, BoundProgram model, Consumer<String> starting) {
        Costs costs = new Costs(model.layer(), model.inputs());
        if (costs.work().isEmpty()) {
            throw new GemmGuardException(
                    model.layer() + " has no product of real numbers, so there is nothing to plan");
        }
        return new Planner(question, costs, starting).plan(model.layer().toString(), question);
    }

    private ModePlan plan(String model, Advisor.Question question) {
        double allowed = Math.pow(2, -question.bits());
        double floor = costs.together(Map.of());
        double room = allowed * allowed - floor * floor;
        int[] chosen = choose(room);
        double error = run(chosen);
        for (int attempt = 1; attempt <= ATTEMPTS && error > allowed; attempt++) {
            room = attempt == ATTEMPTS ? 0 : Math.min(room, squares(chosen)) * Math.pow(allowed / error, 2);
            chosen = choose(room);
            error = run(chosen);
        }
        List<String> notes = new ArrayList<>(List.of(
                "bits are those of the model's outputs on these inputs, with the products' operands rounded by emulation. Work is weighed by the published peaks of the "
                        + peaks.product()));
        List<String> overflowing = costs.overflowing(FloatFormat.FP16);
        if (!overflowing.isEmpty()) {
            notes.add(Text.count(overflowing.size(), "step") + " would overflow if stored in fp16: "
                    + overflowing.stream().limit(MOST_LISTED).collect(Collectors.joining(", "))
                    + (overflowing.size() > MOST_LISTED ? ", ..." : ""));
        }
        return new ModePlan(
                model,
                question.bits(),
                steps(chosen),
                ModePlan.bitsOf(Math.sqrt(squares(chosen) + floor * floor)),
                ModePlan.bitsOf(error),
                notes);
    }

    private List<ModePlan.Step> steps(int[] chosen) {
        return IntStream.range(0, names.size())
                .mapToObj(step -> {
                    Map<String, Double> alone = new LinkedHashMap<>();
                    IntStream.range(0, modes.size())
                            .filter(mode -> !modes.get(mode).equals(Presets.FP32))
                            .forEach(
                                    mode -> alone.put(modes.get(mode).toString(), ModePlan.bitsOf(errors[step][mode])));
                    Recipe mode = modes.get(chosen[step]);
                    return new ModePlan.Step(
                            names.get(step),
                            mode.toString(),
                            !mode.equals(Presets.FP32),
                            work[step] / RowSums.total(work),
                            alone);
                })
                .toList();
    }

    private double squares(int[] chosen) {
        return IntStream.range(0, chosen.length)
                .mapToDouble(step -> Math.pow(errors[step][chosen[step]], 2))
                .sum();
    }

    private double run(int[] chosen) {
        return costs.together(IntStream.range(0, chosen.length)
                .boxed()
                .collect(Collectors.toMap(names::get, step -> modes.get(chosen[step]))));
    }

    /** The least time within so much squared error. Each step starts from its most accurate mode, which is all that is left without room. */
    private int[] choose(double room) {
        double[] least = Stream.of(errors)
                .mapToDouble(each -> Math.pow(DoubleStream.of(each).min().orElseThrow(), 2))
                .toArray();
        double part = Math.max(Double.MIN_NORMAL, (room - RowSums.total(least)) / PARTS);
        IntBinaryOperator parts =
                (step, mode) -> (int) Math.ceil((Math.pow(errors[step][mode], 2) - least[step]) / part);
        // A small product runs far below the peak, so each weighs as much more as the average one does.
        double overhead = RowSums.total(work) / work.length;
        double[] times = new double[PARTS + 1];
        int[][] best = new int[names.size()][PARTS + 1];
        for (int step = 0; step < names.size(); step++) {
            double[] before = times.clone();
            Arrays.fill(times, Double.POSITIVE_INFINITY);
            for (int mode = 0; mode < modes.size(); mode++) {
                int needed = parts.applyAsInt(step, mode);
                for (int used = needed; used <= PARTS; used++) {
                    double time = before[used - needed] + (work[step] + overhead) / peaks.speedup(modes.get(mode));
                    best[step][used] = time < times[used] ? mode : best[step][used];
                    times[used] = Math.min(time, times[used]);
                }
            }
        }
        int[] chosen = new int[names.size()];
        for (int step = names.size() - 1, left = PARTS;
                step >= 0;
                left -= parts.applyAsInt(step, chosen[step]), step--) {
            chosen[step] = best[step][left];
        }
        return chosen;
    }
}
