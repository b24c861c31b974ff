package dev.gemmguard.scoreboard;

import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Kernels;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/** The kernels on the scoreboard: honest ones for each mode, and faults to plant in them. */
final class Contenders {
    private Contenders() {}

    static final List<Recipe> MODES = Stream.concat(
                    Presets.ALL.stream(),
                    Stream.of(
                                    "fp32+b=bf16",
                                    "fp32+out=bf16",
                                    "fp16-out16+partials=fp16",
                                    "bf16-out16+acc=bf16",
                                    "fp8-e4m3+promote=128+out=bf16",
                                    "tf32+round=zero")
                            .map(Recipe::parse))
            .toList();

    /** The back ends that can run the mode, plain loops in many orders, and kernels that are more precise in whole or in part. */
    static Map<String, Gemm> honest(Recipe mode) {
        Map<String, Gemm> kernels = new LinkedHashMap<>();
        Backends.all().stream()
                .filter(backend -> backend.unavailable().isEmpty()
                        && backend.modes()
                                .contains(Handles.wrap(DeclaredMode.class, mode).preset())
                        && (mode.isPreset() || backend.origin() == Origin.EMULATED))
                .forEach(backend ->
                        kernels.put(backend.name(), Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode))));
        if (!mode.isSplit()) {
            Recipe cpu = mode.equals(Presets.TF32) ? mode.withRound(Optional.of(Rounding.NEAREST_AWAY)) : mode;
            Kernels.honest(mode.accumulator().format())
                    .forEach((name, sums) -> kernels.put(name, Kernels.inOrder(cpu, sums)));
            if (mode.usesTensorCores()) {
                kernels.put("unrounded operands", Kernels.withOutput(Kernels.fp32(), mode.output()::round));
                kernels.put("unrounded remainder", Kernels.floats((a, b, row, column) -> {
                    float sum = 0;
                    for (int p = 0; p < a.length; p++) {
                        sum += (float)
                                (p < a.length / 8 * 8 && row % 8 != 7
                                        ? mode.a().keep(a[p], mode.rounding())
                                                * mode.b().keep(b[p], mode.rounding())
                                        : a[p] * b[p]);
                    }
                    return mode.output().round(sum);
                }));
            }
        }
        if (mode.isSplit()) {
            kernels.put("one accumulator", throughOneAccumulator(mode));
        }
        return kernels;
    }

    /** The three leading products of a split, tile by tile of k, in one tensor-core chain. */
    private static Gemm throughOneAccumulator(Recipe mode) {
        Emulator core = new Emulator(Card.A100, Presets.named(mode.a().format().toString()));
        int[][] pairs = mode.a().terms() == 2
                ? new int[][] {{1, 0}, {0, 1}, {0, 0}}
                : new int[][] {{2, 0}, {0, 2}, {1, 1}, {1, 0}, {0, 1}, {0, 0}};
        BiFunction<Dense, Integer, Dense> spread = (lines, side) -> Dense.generate(
                lines.rows(), Parallel.ceilDiv(lines.columns(), 16) * 16 * pairs.length, false, (line, at) -> {
                    int p = at / (16 * pairs.length) * 16 + at % 16;
                    return p < lines.columns()
                            ? mode.a()
                                    .term(
                                            lines.get(line, p),
                                            pairs[at / 16 % pairs.length][side],
                                            Rounding.NEAREST_EVEN)
                            : 0;
                });
        return (a, b) -> Handles.wrap(
                Matrix.class,
                core.product(
                        spread.apply(Handles.open(a), 0),
                        spread.apply(Handles.open(b).transposed(), 1).transposed()));
    }

    static Gemm onCard(Recipe mode) {
        return Backends.gemm("emulated-h100", Handles.wrap(DeclaredMode.class, mode));
    }

    static Map<String, Gemm> faulty(Recipe mode, Dims shape, Random random) {
        Gemm right = mode.isSplit() || random.nextBoolean() ? onCard(mode) : Kernels.ieee(mode);
        int row = random.nextInt(shape.m());
        int column = random.nextInt(shape.n());
        int tail = Math.max(1, Math.min(shape.k() / 2, random.nextBoolean() ? 16 : 1 + random.nextInt(7)));
        Map<String, Gemm> faults = new LinkedHashMap<>();
        faults.put("zeros", Kernels.withOutput(right, value -> 0));
        faults.put("negated", Kernels.withOutput(right, value -> -value));
        faults.put(
                "scale off by 16 roundoffs",
                Kernels.withOutput(
                        right,
                        value -> mode.output()
                                .round(value
                                        * (1
                                                + Math.max(
                                                        1e-3,
                                                        Math.scalb(
                                                                16.0,
                                                                -Math.min(
                                                                        mode.a().bits(),
                                                                        Math.min(
                                                                                mode.b()
                                                                                        .bits(),
                                                                                mode.result()
                                                                                        .bits()))))))));
        faults.put(
                "dropped tail",
                (a, b) -> right.multiply(
                        Handles.wrap(
                                Matrix.class, Kernels.changed(a, (i, p, unused) -> p >= shape.k() - tail, value -> 0)),
                        b));
        faults.put(
                "transposed B",
                (a, b) -> right.multiply(
                        a,
                        Handles.wrap(
                                Matrix.class,
                                Handles.open(b).reshaped(b.columns(), b.rows()).transposed())));
        faults.put(
                "zeroed tile",
                Kernels.changed(right, (i, j, p) -> i / 8 == row / 8 && j / 8 == column / 8, value -> 0));
        faults.put(
                "unwritten element", Kernels.changed(right, (i, j, p) -> i == row && j == column, value -> Double.NaN));
        Stream.of(FloatFormat.FP32, FloatFormat.TF32, FloatFormat.BF16, FloatFormat.E4M3, FloatFormat.E5M2)
                .filter(format -> format.bits() < mode.a().bits())
                .findFirst()
                .ifPresent(format -> {
                    faults.put(
                            "coarser operands",
                            Kernels.withInputs(
                                    right,
                                    format::round,
                                    format.bits() < mode.b().bits() ? format::round : value -> value));
                    faults.put("coarser A", Kernels.withInputs(right, format::round, value -> value));
                });
        Stream.of(FloatFormat.FP32, FloatFormat.BF16)
                .filter(format -> format.bits() < mode.result().bits())
                .findFirst()
                .ifPresent(format -> faults.put("narrower output", Kernels.withOutput(right, format::round)));
        faults.put("right", right);
        return faults;
    }
}
