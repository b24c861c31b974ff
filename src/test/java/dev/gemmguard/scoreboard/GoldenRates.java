package dev.gemmguard.scoreboard;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Names;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Function;

/** How often a golden fails after a harmless change, and how often after a harmful one. All kernels are float32 loops. */
final class GoldenRates {
    private static final Map<String, Gemm> KERNELS = Kernels.honest(FloatFormat.FP32);
    private static final Gemm SCALAR = Kernels.fp32();

    private final Path folder;
    private final Map<String, int[]> counts = new LinkedHashMap<>();

    private GoldenRates(Path folder) {
        this.folder = folder;
    }

    /** The arguments are {@code development} or {@code held-out}, the first seed and the number of cases. */
    public static void main(String[] arguments) throws IOException {
        List<Data> kinds = arguments[0].equals("development") ? Data.DEVELOPMENT : Data.HELD_OUT;
        GoldenRates rates =
                new GoldenRates(Files.createTempDirectory(Files.createDirectories(Path.of("target")), "goldens"));
        int first = Integer.parseInt(arguments[1]);
        for (int seed = first; seed < first + Integer.parseInt(arguments[2]); seed++) {
            rates.measure(kinds.get(seed % kinds.size()), new Random(seed), seed);
        }
        new TreeMap<>(rates.counts)
                .forEach((change, count) -> System.out.printf("%-70s %4d of %4d fail%n", change, count[0], count[1]));
    }

    private void measure(Data kind, Random random, int seed) {
        Dims shape = new Dims(1 << random.nextInt(7), 1 << random.nextInt(7), 4 << random.nextInt(9));
        List<Dense> operands = kind.draw().operands(shape, random);
        Workload recorded = Checks.workload(kind.name() + "-" + seed + "-" + shape, operands.get(0), operands.get(1));
        Entry budget = run(true, SCALAR, recorded).entry();
        if (budget.status() != Status.PASSED
                || run(true, SCALAR, recorded).golden().failed()) {
            return;
        }
        Function<Double, Workload> moved = rounding -> Checks.workload(
                recorded.name(),
                operands.get(0).map(true, value -> value * (1 + rounding * (random.nextInt(3) - 1))),
                operands.get(1));
        count("harmless: A moves by a float32 rounding", SCALAR, moved.apply(0x1p-23), budget);
        count("harmless: A moves by a bfloat16 rounding", SCALAR, moved.apply(0x1p-8), budget);
        count("harmless: the sums go to 8 lanes", KERNELS.get("8 lanes"), recorded, budget);
        count("harmless: the sums go to 32 lanes", KERNELS.get("32 lanes"), recorded, budget);
        count("harmless: the products are fused", KERNELS.get("sequential fused"), recorded, budget);
        // Errors below a final rounding cannot be made larger, or told apart.
        if (budget.figure(Figure.RMS_RELATIVE) > FloatFormat.FP32.unitRoundoff()) {
            int elements = shape.m() * shape.n();
            String size = elements < 64 ? "under 64" : elements < 512 ? "64 to 511" : "512 or more";
            for (int factor : new int[] {2, 4}) {
                count(
                        "harmful: " + factor + " times the error, on moved inputs, " + size + " elements",
                        worse(factor),
                        moved.apply(0x1p-23),
                        budget);
            }
        }
    }

    private static Gemm worse(int factor) {
        return Kernels.floats((a, b, i, j) -> {
            double exact = Kernels.chain(FloatFormat.FP64, true, a, b, 0, a.length, 1);
            return (float) (exact + factor * (Kernels.chain(FloatFormat.FP32, false, a, b, 0, a.length, 1) - exact));
        });
    }

    private void count(String change, Gemm kernel, Workload workload, Entry before) {
        Entry golden = run(false, kernel, workload).golden();
        int[] count = counts.computeIfAbsent(change, unused -> new int[2]);
        count[0] += golden.failed() ? 1 : 0;
        count[1]++;
        if (golden.failed() == change.startsWith("harmless") && Boolean.getBoolean("shown")) {
            System.out.println(
                    change + ", " + before.name() + ": " + golden.findings() + " " + golden.figure(Figure.RATIO));
        }
    }

    private AccuracyCheck run(boolean update, Gemm kernel, Workload workload) {
        Settings settings = Settings.USUAL
                .with(
                        Setting.GOLDEN,
                        folder.resolve(Names.fileName(workload.name())).toString())
                .with(Setting.UPDATE, String.valueOf(update));
        return AccuracyCheck.run(
                new Session(settings, new Ledger()),
                Checks.subject(kernel, PrecisionMode.FP32),
                Handles.open(workload));
    }
}
