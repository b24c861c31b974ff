package dev.gemmguard.benchmark;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;

import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Adapters;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Holds honest kernels to their own modes on seeded cases, awkward data included, and counts the false alarms. */
public final class BudgetCalibration {
    private static final List<String> DATA = List.of(
            "normal",
            "positive",
            "wide-range",
            "cancelling",
            "relu",
            "constant",
            "sorted",
            "sorted-positive",
            "tiny",
            "zero",
            "offset",
            "few-values");
    private static final List<PrecisionMode> MODES = Stream.concat(
                    Stream.of(FP32, FP32, FP32, TF32), Arrays.stream(PrecisionMode.values()))
            .toList();

    private BudgetCalibration() {}

    /** One kernel's result on one case. */
    public record Trial(PrecisionMode mode, String what, Judgement judgement) {}

    public static void main(String[] arguments) {
        int cases = Integer.parseInt(arguments[0]);
        for (String profile : List.of(arguments).subList(1, arguments.length)) {
            report(profile + ", " + cases + " cases", run(cases, profile, 1 << 17));
            report(profile + ", large", shuffled(40, profile, Shape.of(4096, 4096, 128)));
        }
    }

    private static void report(String title, List<Trial> trials) {
        List<Trial> alarms = alarms(trials);
        System.out.println(title + ": " + alarms.size() + " false alarms in " + trials.size() + " results");
        alarms.stream()
                .limit(25)
                .forEach(trial -> System.out.println("  " + trial.mode() + " " + trial.what() + ": "
                        + trial.judgement().findings()));
        if (!alarms.isEmpty()) {
            System.exit(1);
        }
    }

    public static List<Trial> alarms(List<Trial> trials) {
        return trials.stream().filter(trial -> !trial.judgement().passed()).toList();
    }

    /** One float32 chain per element, in an unforeseen order: the honest kernel with the longest tail of errors. */
    public static List<Trial> shuffled(int orders, String profile, Shape shape) {
        Workload workload = Workload.of(Values.NORMAL, shape);
        Dense a = Adapters.dense(workload.a(FP32));
        Dense b = Adapters.dense(workload.b(FP32));
        Verifier verifier = Verifier.full(a, b);
        return IntStream.range(0, orders)
                .mapToObj(seed -> new Trial(
                        FP32,
                        "order " + seed,
                        verifier.judge(
                                Adapters.dense(Kernels.shuffled(Kernels.emulated(FP32), seed)
                                        .multiply(Adapters.matrix(a), Adapters.matrix(b))),
                                Adapters.recipe(FP32),
                                Checks.tolerance(profile, FP32))))
                .toList();
    }

    public static List<Trial> run(int cases, String profile, int mostMultiplyAdds) {
        return IntStream.range(0, cases)
                .parallel()
                .mapToObj(seed -> oneCase(seed, profile, mostMultiplyAdds))
                .flatMap(List::stream)
                .toList();
    }

    private static List<Trial> oneCase(int seed, String profile, int mostMultiplyAdds) {
        Random random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
        PrecisionMode mode = MODES.get(seed % MODES.size());
        String data = DATA.get(seed % DATA.size());
        int k = Math.min(32768, (int) Math.pow(2, 15.3 * random.nextDouble()));
        double side = Math.min(64, Math.sqrt((double) mostMultiplyAdds / k));
        Shape shape = Shape.of(
                (int) Math.pow(side + 1, random.nextDouble()), (int) Math.pow(side + 1, random.nextDouble()), k);
        Dense a = operand(data, shape, mode, seed, true, random);
        Dense b = operand(data, shape, mode, seed, false, random);
        Verifier verifier = Verifier.full(a, b);
        return kernels(mode).entrySet().stream()
                .map(kernel -> new Trial(
                        mode,
                        kernel.getKey() + " on " + data + "-" + shape + ", seed " + seed,
                        verifier.judge(
                                Adapters.dense(kernel.getValue().multiply(Adapters.matrix(a), Adapters.matrix(b))),
                                Adapters.recipe(mode),
                                Checks.tolerance(profile, mode))))
                .toList();
    }

    private static Map<String, Gemm> kernels(PrecisionMode mode) {
        Map<String, Gemm> kernels = new LinkedHashMap<>();
        Backends.all().stream()
                .filter(backend ->
                        backend.unavailable().isEmpty() && backend.modes().contains(mode))
                .forEach(backend -> kernels.put(backend.name(), backend.gemm(mode)));
        Recipe recipe = Adapters.recipe(mode);
        if (!recipe.isSplit()) {
            // CPUs run the narrow modes too, with IEEE additions, and some libraries round ties away from zero.
            DoubleUnaryOperator input = value -> recipe.a()
                    .format()
                    .round(
                            value,
                            recipe.a().format() == FloatFormat.TF32 ? Rounding.NEAREST_AWAY : Rounding.NEAREST_EVEN);
            Kernels.honest(recipe.accumulator().format())
                    .forEach((name, gemm) -> kernels.put(
                            name, Kernels.withOutput(Kernels.withInputs(gemm, input, input), recipe.output()::round)));
        }
        return kernels;
    }

    private static Dense operand(String data, Shape shape, PrecisionMode mode, int seed, boolean isA, Random random) {
        Values values = switch (data) {
            case "positive", "wide-range", "cancelling", "relu" -> Values.parse(data);
            case "sorted-positive" -> Values.POSITIVE;
            default -> Values.NORMAL;
        };
        Workload workload = Workload.of(values, shape, seed);
        Dense drawn = Adapters.dense(isA ? workload.a(mode) : workload.b(mode));
        double constant = 0.05 + 0.9 * random.nextDouble();
        Recipe recipe = Adapters.recipe(mode);
        // Either the inputs or their products are subnormal.
        double tiny = Math.scalb(
                1.0,
                seed % 24 < 12
                        ? recipe.accumulator().format().minExponent() / 2 - 4
                        : isA ? recipe.a().format().minExponent() - 2 : 0);
        return switch (data) {
            case "constant" -> drawn.map(drawn.isWide(), value -> constant);
            case "tiny" -> drawn.map(drawn.isWide(), value -> value * tiny);
            case "zero" -> drawn.map(drawn.isWide(), value -> isA || seed % 24 < 12 ? 0 : value);
            case "offset" -> drawn.map(drawn.isWide(), value -> constant + value * (1 - constant) / 2);
            case "few-values" -> drawn.map(drawn.isWide(), value -> constant * Math.rint(value));
            case "sorted", "sorted-positive" ->
                isA
                        ? sortedRows(drawn, 1)
                        : sortedRows(drawn.transposed(), random.nextBoolean() ? 1 : -1)
                                .transposed();
            default -> drawn;
        };
    }

    private static Dense sortedRows(Dense matrix, int direction) {
        double[][] rows = IntStream.range(0, matrix.rows())
                .mapToObj(row -> Arrays.stream(matrix.row(row))
                        .map(value -> direction * value)
                        .sorted()
                        .toArray())
                .toArray(double[][]::new);
        return Dense.generate(
                matrix.rows(), matrix.columns(), matrix.isWide(), (row, column) -> direction * rows[row][column]);
    }
}
