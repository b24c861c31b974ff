package dev.gemmguard.scoreboard;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.internal.product.Dims;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.Result;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.testing.Checks;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Every mode declared for a kernel that really runs in every other, at the standard shapes and on held-out data. */
final class ModeTable {
    private ModeTable() {}

    /** Prints, for each pair, how many of the 25 cases fail; a dot marks a kernel that the declaration covers and that passes all. */
    static List<Score> print(int seed) {
        List<Workload> workloads = IntStream.range(0, Workload.standard().size())
                .mapToObj(index -> {
                    Shape shape = (Shape) Workload.standard().get(index).operation();
                    Data data = Data.HELD_OUT.get(index % Data.HELD_OUT.size());
                    List<Dense> operands =
                            data.draw().operands(new Dims(shape.m(), shape.n(), shape.k()), new Random(seed + index));
                    return Checks.workload(data.name() + "-" + shape, operands.get(0), operands.get(1));
                })
                .toList();

        List<List<String>> rows = new ArrayList<>(List.of(Stream.concat(
                        Stream.of("declared, down; ran, across"),
                        IntStream.rangeClosed(1, Contenders.MODES.size()).mapToObj(Integer::toString))
                .toList()));
        Map<List<?>, Matrix> results = new ConcurrentHashMap<>();
        Map<List<?>, Double> errors = new ConcurrentHashMap<>();
        Map<List<?>, Score> scored = new LinkedHashMap<>();
        for (Recipe declared : Contenders.MODES) {
            GemmGuard guard = Products.guard("default");
            List<String> row = new ArrayList<>(List.of(rows.size() + " " + declared));
            for (Recipe ran : Contenders.MODES) {
                Gemm kernel = Contenders.onCard(ran);
                // A narrower range alone costs nothing on data that lies within it, so only lost bits are faults here.
                boolean coarser = ran.a().bits() < declared.a().bits()
                        || ran.b().bits() < declared.b().bits()
                        || ran.result().bits() < declared.result().bits()
                        || ran.accumulator().bits() < declared.accumulator().bits();
                boolean covered = ran.isAtLeast(declared);
                List<Score> scores = workloads.parallelStream()
                        .map(workload -> {
                            PrecisionMode preset =
                                    Handles.wrap(DeclaredMode.class, declared).preset();
                            Result result = guard.compare(
                                    "scored",
                                    Handles.wrap(DeclaredMode.class, declared),
                                    workload,
                                    results.computeIfAbsent(
                                            List.of(ran, workload, declared.isWide()),
                                            unused -> kernel.multiply(workload.a(preset), workload.b(preset))));
                            errors.put(
                                    List.of(declared, ran, workload),
                                    result.figures().getOrDefault("rmsRelative", 0.0));
                            return Score.of(covered ? "" : "coarser than declared", "ran " + ran, result, Set.of());
                        })
                        .toList();
                long failed = scores.stream()
                        .filter(score -> score.verdict() == Score.Verdict.FAILED)
                        .count();
                row.add(
                        covered
                                ? failed == 0 ? "." : failed + "!"
                                : coarser ? Long.toString(failed) : "(" + failed + ")");
                for (int index = 0; index < scores.size() && (covered || coarser); index++) {
                    scored.put(List.of(declared, ran, workloads.get(index)), scores.get(index));
                }
            }
            rows.add(row);
        }
        System.out.println(Text.table(
                rows, IntStream.rangeClosed(1, Contenders.MODES.size()).boxed().collect(Collectors.toSet())));
        // Coarser arithmetic is a fault on a case where it adds a quarter to the error of the declared mode itself.
        return scored.entrySet().stream()
                .map(score -> score.getValue().isHonest()
                                || errors.get(score.getKey())
                                        > 1.25
                                                * errors.get(List.of(
                                                        score.getKey().get(0),
                                                        score.getKey().get(0),
                                                        score.getKey().get(2)))
                        ? score.getValue()
                        : Score.unseen(score.getValue().group(), Score.NO_WORSE))
                .toList();
    }
}
