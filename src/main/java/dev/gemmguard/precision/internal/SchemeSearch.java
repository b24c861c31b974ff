package dev.gemmguard.precision.internal;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Looks for the quantised formats of A and B that best explain a result. */
public final class SchemeSearch {
    /** Where several explain it equally, the earliest is taken. */
    private static final List<Input> CANDIDATES = Stream.concat(
                    Stream.of(Code.INT8, Code.E4M3, Code.INT4, Code.E5M2)
                            .flatMap(code -> Stream.of(
                                    Scheme.plain(code, Scheme.ALL, Scheme.ALL),
                                    Scheme.plain(code, 1, Scheme.ALL),
                                    Scheme.plain(code, 1, 128),
                                    Scheme.plain(code, 128, 128),
                                    Scheme.plain(code, 1, 256),
                                    Scheme.plain(code, 1, 64),
                                    Scheme.plain(code, 1, 32))),
                    Scheme.NAMED.stream())
            .flatMap(scheme -> scheme.variants().stream())
            .sorted(Comparator.comparing(
                    scheme -> scheme.family() == Scheme.Family.PLAIN && scheme.usualRule() != ScaleRule.ABSMAX))
            .map(Input::of)
            .toList();

    private SchemeSearch() {}

    /** The pairs are too many to try, so one operand is held while the other varies. */
    public static Recipe best(Recipe from, ToDoubleFunction<Recipe> measure) {
        Map<Recipe, Double> known = new HashMap<>();
        ToDoubleFunction<Recipe> misfit = recipe -> known.computeIfAbsent(recipe, measure::applyAsDouble);
        Recipe best = least(
                Stream.concat(
                        Stream.of(from),
                        CANDIDATES.stream()
                                .flatMap(input -> Stream.of(
                                        from.withInputs(input, from.b()),
                                        from.withInputs(from.a(), input),
                                        from.withInputs(input, input)))),
                misfit);
        for (int turn = 0; turn < 3; turn++) {
            best = least(neighbours(from, best, turn % 2 == 0), misfit);
        }
        return best;
    }

    /** The recipe with each candidate for one operand, starting with what the operand is in {@code from}. */
    public static Stream<Recipe> neighbours(Recipe from, Recipe recipe, boolean ofA) {
        return Stream.concat(Stream.of(ofA ? from.a() : from.b()), CANDIDATES.stream())
                .map(input -> ofA ? recipe.withInputs(input, recipe.b()) : recipe.withInputs(recipe.a(), input));
    }

    private static Recipe least(Stream<Recipe> recipes, ToDoubleFunction<Recipe> misfit) {
        return recipes.map(recipe -> Map.entry(recipe, misfit.applyAsDouble(recipe)))
                .reduce((best, next) ->
                        next.getValue() < 0.98 * best.getValue() || Double.isNaN(best.getValue()) ? next : best)
                .orElseThrow()
                .getKey();
    }
}
