package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.MatrixFile;
import dev.gemmguard.tensor.internal.io.Stored;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Judges a result from three files, and tells a bad kernel from text that was saved with too few digits. */
public final class FileCheck {
    private FileCheck() {}

    /** Two operands from files. As in NumPy, a vector on the left is a row. */
    public record Operands(Stored left, Stored right, Dense a, Dense b) {
        public static Operands of(Stored left, Stored right) {
            Dense b = right.matrix();
            Dense a = left.isVector() && left.values().size() == b.rows()
                    ? left.values().reshaped(1, b.rows())
                    : left.matrix();
            if (a.columns() != b.rows()) {
                throw new GemmGuardException(left.label() + " is " + Size.of(a) + " and " + right.label() + " is "
                        + Size.of(b) + ": A's columns must equal B's rows"
                        + (a.columns() == b.columns() ? ". Is B stored transposed?" : ""));
            }
            return new Operands(left, right, a, b);
        }

        public Lowering shape() {
            return Lowering.plain(a.rows(), b.columns(), a.columns());
        }

        /** The content of a file that must have the product's size. */
        public Dense likeProduct(Stored stored) {
            Size size = Size.ofProduct(a, b);
            boolean isFlat = stored.isVector()
                    && Math.min(size.rows(), size.columns()) == 1
                    && stored.values().size() == size.elements();
            if (!isFlat && !Size.of(stored.matrix()).equals(size)) {
                throw new GemmGuardException(stored.label() + " is " + Size.of(stored.matrix()) + ", but "
                        + left.label() + " times " + right.label() + " is " + size);
            }
            return stored.values().reshaped(size.rows(), size.columns());
        }
    }

    static Entry run(Session session, Recipe mode, MatrixFile a, MatrixFile b, MatrixFile result) {
        boolean full = session.settings.isOn(Setting.FULL);
        long files = a.bytes() + b.bytes() + result.bytes();
        Lowering claimed = Lowering.plain(
                Math.max(1, result.size().rows()),
                Math.max(1, result.size().columns()),
                Math.max(
                        1,
                        a.size().columns() == b.size().rows()
                                        && result.size()
                                                .equals(new Size(
                                                        a.size().rows(),
                                                        b.size().columns()))
                                ? b.size().rows()
                                : 1));
        Memory.require(files + Verifier.heapBytes(claimed, full), "comparing " + result.label());
        List<Stored> stored = Stream.of(a, b, result).map(MatrixFile::load).toList();
        Operands operands = Operands.of(stored.get(0), stored.get(1));
        Dense product = operands.likeProduct(stored.get(2));
        Subject subject = Subject.recorded(result.label(), mode, Commands.NONE);
        Tolerance tolerance = session.tolerance(subject, operands.shape());
        Judgement judgement = new Problem(
                        new Case(
                                operands.shape().toString(),
                                operands.shape(),
                                wide -> List.of(operands.a(), operands.b())),
                        mode.isWide(),
                        full)
                .judge(product, mode, tolerance);
        if (!judgement.passed()) {
            requireEnoughDigits(stored, judgement, mode);
        }
        return AccuracyCheck.describe(subject, operands.shape().toString(), operands.shape(), judgement, tolerance);
    }

    /** A failure no larger than what printing may have caused is not the kernel's. */
    private static void requireEnoughDigits(List<Stored> files, Judgement judgement, Recipe mode) {
        Metrics metrics = judgement.metrics();
        double typical = metrics.rms() / metrics.normwise();
        // Whole numbers in a result are exact only if the operands are such too; otherwise they were printed short.
        boolean wholeOperands = files.subList(0, 2).stream()
                .allMatch(file -> file.values().find(value -> value != Math.rint(value)) < 0);
        double[] noise = {
            files.get(0).relativeNoise(),
            files.get(1).relativeNoise(),
            wholeOperands && files.get(2).binary() ? 0 : files.get(2).noise() / typical
        };
        double printing = Arrays.stream(noise).sum();
        if (Double.isFinite(metrics.budgetUsed() + printing)
                && Math.min(metrics.normwise(), metrics.rmsRelative()) <= 3 * printing
                && (metrics.maxAbsolute() <= 30 * printing * typical || metrics.maxRelative() <= 30 * printing)) {
            Stored coarsest =
                    files.get(Collections.max(List.of(0, 1, 2), Comparator.comparingDouble(file -> noise[file])));
            throw new GemmGuardException(coarsest.label() + ": too few digits to judge " + mode
                    + ": its numbers have at most " + coarsest.digits()
                    + " significant digits, which alone explains the error of " + Text.sci(metrics.normwise())
                    + ". Save it as .npy, or with the format " + (mode.isWide() ? "%.17g" : "%.9g"));
        }
    }
}
