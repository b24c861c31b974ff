package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.formula.internal.Node;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.precision.internal.Rounding;
import dev.gemmguard.result.internal.Finding;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** The last rounding of a result that is stored in a narrow format. It is to nearest, whatever came before it. */
final class FinalStore {
    private static final int SAMPLE = 4096;

    /** With so many different values to go on, rounding errors do not imitate a truncation. */
    private static final int FEWEST = 48;

    private static final double NEARLY_ALL = 0.95;

    private FinalStore() {}

    /** The narrow format that the formula itself ends in. */
    static Optional<FloatFormat> declared(Node root, Recipe mode) {
        for (Node node = root; node.op.keepsValues() || node.op instanceof Op.View; node = node.args.get(0)) {
            if (node.op instanceof Op.MayRound may && !may.format().apply(mode).holds(mode.storage())) {
                return Optional.of(may.format().apply(mode));
            }
        }
        return Optional.empty();
    }

    /** Whether the formula itself has stored a value so that the mode's rounding to a format changes nothing more. */
    static boolean isAlreadyIn(FloatFormat format, Node value, Recipe mode) {
        return mode.steps().format().isEmpty()
                && declared(value, mode).filter(format::holds).isPresent();
    }

    /** The declared format, or else the mode's, where it is narrower than float32. */
    static Optional<FloatFormat> of(Node root, Recipe mode) {
        return Optional.of(declared(root, mode).orElse(mode.output()))
                .filter(format -> !root.isWhole && !format.holds(FloatFormat.FP32));
    }

    /** A truncation costs less than one last place, which a budget with earlier roundings in it has room for. */
    static Optional<Finding> truncation(Comparison given) {
        return of(given.root, given.evaluation.mode).flatMap(format -> truncation(given, format));
    }

    private static Optional<Finding> truncation(Comparison given, FloatFormat format) {
        Set<Double> telling = new HashSet<>();
        int cut = 0;
        for (int index : Spread.indices(given.given.size(), SAMPLE)) {
            double exact = given.scales.values[index];
            double truncated = format.round(exact, Rounding.TRUNCATE);
            // A small step down from a value that rounds up could be any honest error, so values of one cell count
            // once.
            if (Math.abs(exact) <= format.max() && truncated != format.round(exact) && telling.add(truncated)) {
                cut += given.value(index) == truncated ? 1 : 0;
            }
        }
        return telling.size() >= FEWEST && cut >= NEARLY_ALL * telling.size()
                ? Optional.of(Finding.Cause.WRONG_RESULT.says("the result is cut off where it should be rounded to "
                        + format + ": of " + telling.size() + " values that round away from zero, " + cut
                        + " went toward it"))
                : Optional.empty();
    }
}
