package dev.gemmguard.suite.internal.check;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.budget.Metrics;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Tells a bad kernel from files that were saved or named wrongly. */
final class FileMistakes {
    /** Printing explains a typical error of up to this many times its own, and a largest one of ten times that. */
    private static final double ROOM = 3;

    private FileMistakes() {}

    /** What the files add to a judgement's notes. */
    static List<String> notes(Problem problem, HandedIn result, Judgement judgement, Recipe mode) {
        List<String> notes = new ArrayList<>();
        if (!judgement.hasNoFinding() && !result.files().isEmpty()) {
            requireEnoughDigits(result.files(), judgement.metrics(), mode);
            for (int operand = 0;
                    operand < 2 && Lowering.inside(problem.computation).isPresent();
                    operand++) {
                Dense values = problem.inputs.get(operand);
                if (!(values instanceof Scaled)
                        && judgement.metrics().normwise() > 0.5
                        && values.find(value -> !Code.INT8.holds(value)) < 0
                        && !isWhole(result.values())) {
                    notes.add(result.files().get(operand).label()
                            + " holds whole numbers. If they are codes, give their scales with --"
                            + "ab".charAt(operand) + "-scale, or name a checkpoint's layer without '.weight'");
                }
            }
        }
        result.files().forEach(file -> file.note().ifPresent(notes::add));
        return notes;
    }

    private static boolean isWhole(Dense values) {
        return values.find(value -> value != Math.rint(value)) < 0;
    }

    /** A failure no larger than what printing may have caused is not the kernel's. */
    private static void requireEnoughDigits(List<Stored> files, Metrics metrics, Recipe mode) {
        double typical = metrics.rms() / metrics.normwise();
        List<Stored> operands = files.subList(0, files.size() - 1);
        // Whole numbers in a result are exact only if the operands are such too; otherwise they were printed short.
        boolean wholeOperands = operands.stream().allMatch(file -> isWhole(file.values()));
        Stored result = files.get(files.size() - 1);
        double[] noise = DoubleStream.concat(
                        operands.stream().mapToDouble(Stored::relativeNoise),
                        DoubleStream.of(wholeOperands && result.binary() ? 0 : result.noise() / typical))
                .toArray();
        double explained = ROOM * Arrays.stream(noise).sum();
        if (Double.isFinite(metrics.budgetUsed() + explained)
                && Math.min(metrics.normwise(), metrics.rmsRelative()) <= explained
                && (metrics.maxAbsolute() <= 10 * explained * typical || metrics.maxRelative() <= 10 * explained)) {
            Stored coarsest = files.get(Collections.max(
                    IntStream.range(0, noise.length).boxed().toList(),
                    Comparator.comparingDouble(file -> noise[file])));
            throw new GemmGuardException(coarsest.label() + ": too few digits to judge " + mode
                    + ": its numbers have at most " + coarsest.digits()
                    + " significant digits, which alone explains the error of " + Text.sci(metrics.normwise())
                    + ". Save it as .npy, or with the format " + (mode.isWide() ? "%.17g" : "%.9g"));
        }
    }
}
