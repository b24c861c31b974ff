package dev.gemmguard.scoreboard;

import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Scores honest and faulty products through {@link GemmGuard#compare}, which has the three tensors and no kernel to probe. */
final class Products {
    /** Coarser arithmetic counts if it moves the result further than honest kernels differ; any other fault, this many times as far. */
    static final double MATERIAL = 4;

    private Products() {}

    static List<Score> score(
            List<Data> kinds, int firstSeed, int cases, String profile, int mostMultiplyAdds, int fewestElements) {
        return IntStream.range(0, cases)
                .parallel()
                .mapToObj(index -> oneCase(
                        kinds.get(index % kinds.size()), firstSeed + index, profile, mostMultiplyAdds, fewestElements))
                .flatMap(List::stream)
                .toList();
    }

    /** A guard of its own, so that planted faults stay out of the project's report. */
    static GemmGuard guard(String profile) {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL.with(Setting.PROFILE, profile))) {
            return GemmGuard.configured();
        }
    }

    static List<Score> oneCase(Data data, int seed, String profile, int mostMultiplyAdds, int fewestElements) {
        Random random = new Random(seed * 0x9E37_79B9_7F4A_7C15L);
        Recipe mode =
                random.nextInt(4) == 0 ? Presets.FP32 : Contenders.MODES.get(random.nextInt(Contenders.MODES.size()));
        int drawn = Math.min(32768, (int) Math.pow(2, 15.3 * random.nextDouble()));
        int k = random.nextBoolean() ? Integer.highestOneBit(drawn) : drawn;
        double side = Math.min(64, Math.sqrt((double) mostMultiplyAdds / k));
        Dims shape = new Dims(
                (int) Math.pow(side + 1, Math.sqrt(random.nextDouble())),
                (int) Math.pow(side + 1, Math.sqrt(random.nextDouble())),
                k);
        if (shape.m() * shape.n() < fewestElements) {
            return List.of();
        }
        List<Dense> operands = data.draw().operands(shape, random).stream()
                .map(operand -> operand.stored(mode.isWide()))
                .toList();
        Workload workload = Checks.workload(data.name() + "-" + shape, operands.get(0), operands.get(1));
        double[] reference = Float64Product.ejml(operands.get(0), operands.get(1));
        GemmGuard guard = guard(profile);
        Function<Gemm, Matrix> run = gemm ->
                gemm.multiply(Handles.wrap(Matrix.class, operands.get(0)), Handles.wrap(Matrix.class, operands.get(1)));
        List<Score> scores = new ArrayList<>();
        BiConsumer<List<String>, Matrix> score = (names, result) -> scores.add(Score.of(
                names.get(0),
                names.get(1) + ", seed " + seed,
                guard.compare("scored", Handles.wrap(DeclaredMode.class, mode), workload, result),
                Score.peers(mode, reference, result.toDoubles())));
        boolean overflows =
                operands.get(0).find(value -> !Double.isFinite(mode.a().format().round(value))) >= 0
                        || operands.get(1)
                                        .find(value -> !Double.isFinite(
                                                mode.b().format().round(value)))
                                >= 0;
        List<double[]> honest = new ArrayList<>();
        Contenders.honest(mode).forEach((name, gemm) -> {
            Matrix result = run.apply(gemm);
            // Data that overflows the mode rightly fails, and is no test of either kind. A card saturates it.
            if (DoubleStream.of(result.toDoubles()).allMatch(Double::isFinite)
                    && !(overflows && name.startsWith("emulated"))) {
                if (!name.startsWith("unrounded")) {
                    honest.add(result.toDoubles());
                }
                score.accept(List.of("", name), result);
            }
        });
        Map<String, Gemm> faults = Contenders.faulty(mode, shape, random);
        double[] right = run.apply(faults.remove("right")).toDoubles();
        double spread = honest.stream()
                        .mapToDouble(other -> distance(other, right))
                        .max()
                        .orElse(Double.NaN)
                + distance(right, new double[right.length]) * mode.result().unitRoundoff() / 2;
        List<String> names = new ArrayList<>(faults.keySet());
        Collections.shuffle(names, random);
        for (String name : names.subList(0, 4)) {
            Matrix result = run.apply(faults.get(name));
            boolean isArithmetic = name.startsWith("coarser") || name.startsWith("narrower");
            if (Double.isFinite(distance(right, reference))) {
                Score.unseen(name, mode, result.toDoubles(), right, (isArithmetic ? 1 : MATERIAL) * spread)
                        .or(() -> distance(result.toDoubles(), reference)
                                        <= (isArithmetic ? 1 : 1.25) * distance(right, reference)
                                ? Optional.of(Score.unseen(name, Score.NO_WORSE))
                                : Optional.empty())
                        .ifPresentOrElse(scores::add, () -> score.accept(List.of(name, name), result));
            }
        }
        return scores;
    }

    static double distance(double[] x, double[] y) {
        return Math.sqrt(IntStream.range(0, x.length)
                .mapToDouble(index -> Math.pow(x[index] - y[index], 2))
                .sum());
    }
}
