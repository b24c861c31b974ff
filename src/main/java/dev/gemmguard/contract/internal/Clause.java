package dev.gemmguard.contract.internal;

import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.BlasGemm.Part;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The checks of the contract, each with the part that it needs and the cases that it tries. */
public enum Clause {
    SIZES(null),
    EMPTY_SIZES(Part.EMPTY_SIZES),
    TRANSPOSES(Part.TRANSPOSES),
    ALPHA_BETA(Part.ALPHA_BETA),
    LEADING_DIMENSIONS(Part.LEADING_DIMENSIONS),
    OFFSETS(Part.OFFSETS),
    BETA_ZERO_IGNORES_C(Part.BETA_ZERO_IGNORES_C),
    ALPHA_ZERO_IGNORES_INPUTS(Part.ALPHA_ZERO_IGNORES_INPUTS),
    PROPAGATION(Part.PROPAGATION),
    REPEATABLE(Part.REPEATABLE),
    CONCURRENT(Part.CONCURRENT),
    BATCH_INVARIANT(Part.BATCH_INVARIANT);

    private static final int[] SMALL = {1, 2, 3, 5, 9};
    /** Both sides of the common tile widths. */
    private static final int[] TILED = {
        4, 6, 7, 8, 12, 13, 15, 16, 17, 24, 31, 32, 33, 47, 48, 63, 64, 65, 127, 128, 129
    };

    private static final double[] ALPHAS = {1, 2, 0, -1, 0.5};
    private static final double[] BETAS = {0, 1, -2, 0.5};

    final @Nullable Part part;

    Clause(@Nullable Part part) {
        this.part = part;
    }

    /** Whether the check compares the bits of repeated calls, rather than an exact answer. */
    boolean comparesBits() {
        return compareTo(REPEATABLE) >= 0;
    }

    List<Scenario> scenarios(Set<Part> claimed) {
        Random random = new Random(7);
        List<Scenario> scenarios = new ArrayList<>();
        for (int[] sizes : shapes()) {
            Scenario plain = Scenario.plain(sizes[0], sizes[1], sizes[2]);
            boolean small = Arrays.stream(sizes).max().orElse(0) <= 9;
            switch (this) {
                case SIZES -> scenarios.add(plain);
                case TRANSPOSES ->
                    IntStream.rangeClosed(1, 3)
                            .forEach(both -> scenarios.add(plain.withTransposes(both / 2 == 1, both % 2 == 1)));
                default ->
                    IntStream.range(0, comparesBits() ? 1 : small ? 4 : 2)
                            .forEach(unused -> scenarios.add(focused(mixed(plain, claimed, random), random)));
            }
        }
        return scenarios;
    }

    /** Options that earlier checks cover are mixed in, because bugs hide in combinations. */
    private Scenario mixed(Scenario plain, Set<Part> claimed, Random random) {
        Predicate<Part> earlier = other -> claimed.contains(other)
                && !comparesBits()
                && (this == EMPTY_SIZES || (part != null && other.compareTo(part) < 0));
        Scenario scenario = earlier.test(Part.TRANSPOSES)
                ? plain.withTransposes(random.nextBoolean(), random.nextBoolean())
                : plain;
        scenario = earlier.test(Part.ALPHA_BETA) ? scaled(scenario, random) : scenario;
        return scenario.withPlacement(
                earlier.test(Part.LEADING_DIMENSIONS) ? random.nextInt(3) : 0,
                earlier.test(Part.OFFSETS) ? random.nextInt(3) : 0);
    }

    private static Scenario scaled(Scenario scenario, Random random) {
        return scenario.withScalars(ALPHAS[random.nextInt(ALPHAS.length)], BETAS[random.nextInt(BETAS.length)]);
    }

    private Scenario focused(Scenario scenario, Random random) {
        return switch (this) {
            case ALPHA_BETA -> scaled(scenario, random);
            case LEADING_DIMENSIONS -> scenario.withPlacement(1 + random.nextInt(4), 0);
            case OFFSETS -> scenario.withPlacement(scenario.padding(), 1 + random.nextInt(7));
            case BETA_ZERO_IGNORES_C ->
                scenario.withScalars(scenario.alpha(), 0).withData(Scenario.Data.NAN_IN_C);
            case ALPHA_ZERO_IGNORES_INPUTS ->
                scenario.withScalars(0, scenario.beta()).withData(Scenario.Data.NAN_IN_INPUTS);
            case PROPAGATION ->
                scenario.withScalars(scenario.alpha() == 0 ? 1 : scenario.alpha(), scenario.beta())
                        .withData(random.nextBoolean() ? Scenario.Data.ONE_NAN : Scenario.Data.ONE_INFINITY);
            case REPEATABLE -> scenario.withData(Scenario.Data.REPEATED);
            case CONCURRENT -> scenario.withData(Scenario.Data.CONCURRENT);
            case BATCH_INVARIANT -> scenario.withData(Scenario.Data.REBATCHED);
            default -> scenario;
        };
    }

    private List<int[]> shapes() {
        if (comparesBits()) {
            return List.of(new int[] {5, 3, 64}, new int[] {67, 45, 513}, new int[] {130, 129, 1024});
        }
        List<int[]> shapes = new ArrayList<>();
        int[] small = this == EMPTY_SIZES ? new int[] {0, 1, 3, 17} : SMALL;
        for (int m : small) {
            for (int n : small) {
                for (int k : small) {
                    shapes.add(new int[] {m, n, k});
                }
            }
        }
        if (this == EMPTY_SIZES) {
            return shapes.stream()
                    .filter(sizes -> sizes[0] * sizes[1] * sizes[2] == 0)
                    .toList();
        }
        // Each size takes each role, beside two others that differ from it.
        for (int step : this == SIZES ? new int[] {1, 4, 8} : new int[] {8}) {
            IntStream.range(0, TILED.length)
                    .forEach(index -> shapes.add(new int[] {
                        TILED[index], TILED[(index + step) % TILED.length], TILED[(index + 2 * step) % TILED.length]
                    }));
        }
        shapes.addAll(List.of(new int[] {257, 5, 33}, new int[] {6, 259, 17}, new int[] {7, 10, 261}));
        // Whole tiles only, where kernels take their fastest path; and a k long enough to be split.
        shapes.addAll(List.of(new int[] {16, 32, 48}, new int[] {128, 256, 64}, new int[] {5, 6, 1030}));
        return shapes;
    }

    @Override
    public String toString() {
        return Names.of(this);
    }

    public static Clause named(String name) {
        return Names.find("check", name, List.of(values()), Clause::toString);
    }
}
