package dev.gemmguard.suite.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Metrics;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Lowering;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.MatrixFile;
import dev.gemmguard.tensor.internal.io.Stored;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Judges a result from files, and tells a bad kernel from text that was saved with too few digits. */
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
                        + Size.of(b) + ": A's columns must equal B's rows");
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

    /**
     * What a result goes under in reports and goldens.
     *
     * @param name the case; empty for the operation's own text
     */
    public record Naming(String subject, Optional<String> name, boolean withGolden, Commands commands) {}

    /** The files are the operands, any bias or mask, and last the result. */
    static FileLayer.Fitted fit(Session session, FileLayer layer, List<MatrixFile> files) {
        boolean full = session.settings.isOn(Setting.FULL);
        String label = files.stream().map(MatrixFile::label).collect(Collectors.joining(", ")) + " (the largest is "
                + Collections.max(files, Comparator.comparingLong(MatrixFile::bytes))
                        .label() + ")";
        long bytes = files.stream().mapToLong(MatrixFile::bytes).sum();
        Memory.require(bytes, "comparing " + label);
        FileLayer.Fitted fitted = layer.fit(loadTogether(files));
        Memory.require(bytes + Verifier.heapBytes(fitted.computation(), full), "comparing " + label);
        return fitted;
    }

    /** A bad file gives the error that it would give if they were read in turn. */
    private static List<Stored> loadTogether(List<MatrixFile> files) {
        return files.parallelStream()
                .<Supplier<Stored>>map(file -> {
                    try {
                        Stored stored = file.load();
                        return () -> stored;
                    } catch (GemmGuardException e) {
                        return () -> {
                            throw e;
                        };
                    }
                })
                .toList()
                .stream()
                .map(Supplier::get)
                .toList();
    }

    /** A result that fails its mode but passes the excuse is recorded under the excuse. */
    static List<Entry> run(
            Session session, Recipe mode, Optional<Recipe> excuse, FileLayer.Fitted fitted, Naming naming) {
        Problem problem = new Problem(
                new Case(
                        naming.name().orElse(fitted.computation().toString()),
                        fitted.computation(),
                        wide -> fitted.inputs()),
                mode.isWide(),
                session.settings.isOn(Setting.FULL));
        Subject subject = Subject.recorded(naming.subject(), mode, naming.commands());
        Judgement judgement = problem.judge(fitted.result(), mode, session.tolerance(subject, fitted.computation()));
        if (!judgement.passed() && excuse.isPresent()) {
            Subject excused = Subject.recorded(naming.subject(), excuse.get(), naming.commands());
            Judgement second =
                    problem.judge(fitted.result(), excused.mode, session.tolerance(excused, fitted.computation()));
            if (second.passed()) {
                subject = excused;
                judgement = second;
            }
        }
        if (!judgement.passed()) {
            requireEnoughDigits(fitted.files(), judgement, mode);
            for (String slip : slips(fitted, judgement.metrics())) {
                judgement = judgement.noting(slip, judgement.smallestCaught());
            }
        }
        for (Stored file : fitted.files()) {
            judgement = file.note().isPresent()
                    ? judgement.noting(file.note().get(), judgement.smallestCaught())
                    : judgement;
        }
        AccuracyCheck check = AccuracyCheck.of(session, subject, problem, fitted.result(), judgement);
        return !naming.withGolden() ? List.of(check.entry()) : List.of(check.entry(), check.golden());
    }

    /** Operands that seem to be codes, given without their scales. */
    private static List<String> slips(FileLayer.Fitted fitted, Metrics metrics) {
        List<String> slips = new ArrayList<>();
        for (int operand = 0; operand < 2; operand++) {
            Dense values = fitted.inputs().get(operand);
            String label = fitted.files().get(operand).label();
            if (!(values instanceof Scaled)
                    && metrics.normwise() > 0.5
                    && values.find(value -> !Code.INT8.holds(value)) < 0
                    && fitted.result().find(value -> value != Math.rint(value)) >= 0) {
                slips.add(label + " holds whole numbers. If they are codes, give their scales with --"
                        + "ab".charAt(operand) + "-scale, or name a checkpoint's layer without '.weight'");
            }
        }
        return slips;
    }

    /** A failure no larger than what printing may have caused is not the kernel's. */
    private static void requireEnoughDigits(List<Stored> files, Judgement judgement, Recipe mode) {
        Metrics metrics = judgement.metrics();
        double typical = metrics.rms() / metrics.normwise();
        // Whole numbers in a result are exact only if the operands are such too; otherwise they were printed short.
        boolean wholeOperands = files.subList(0, files.size() - 1).stream()
                .allMatch(file -> file.values().find(value -> value != Math.rint(value)) < 0);
        Stored result = files.get(files.size() - 1);
        double[] noise = DoubleStream.concat(
                        files.subList(0, files.size() - 1).stream().mapToDouble(Stored::relativeNoise),
                        DoubleStream.of(wholeOperands && result.binary() ? 0 : result.noise() / typical))
                .toArray();
        double printing = Arrays.stream(noise).sum();
        if (Double.isFinite(metrics.budgetUsed() + printing)
                && Math.min(metrics.normwise(), metrics.rmsRelative()) <= 3 * printing
                && (metrics.maxAbsolute() <= 30 * printing * typical || metrics.maxRelative() <= 30 * printing)) {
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
