package dev.gemmguard.accuracy.internal.formula;

import com.google.common.base.Suppliers;
import dev.gemmguard.accuracy.internal.model.Remarks;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.formula.internal.Graph;
import dev.gemmguard.formula.internal.Op;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.formula.BoundDecoder;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Finding;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** What a language model's result says beyond its limits: its predictions, where it goes wrong, and faults beneath its noise. */
final class DecoderFindings {
    /** A token is wrong once its row errs by so many times as much as honest rows do. */
    private static final double WRONG_ROW = 2;

    /** Where all rows err by less, as under a fault that is barely above the noise, the first wrong one is a matter of chance. */
    private static final double CLEARLY_WRONG = 6;

    /** A fault that explains a fifth of the squared error raises the error to about this many scales. */
    private static final double SUSPICIOUS = 1.05;

    /** Below this relative error, the limits themselves catch every fault that matters. */
    private static final double COARSE = 1e-3;

    private static final int SAMPLE = 4096;

    private final Comparison given;
    private final int result;
    private final int length;
    private final int rows;
    private final Supplier<double[]> rowsInScales;
    private boolean followsFault;

    DecoderFindings(Comparison given, int result) {
        this.given = given;
        this.result = result;
        length = given.root.length();
        rows = given.root.count() / length;
        rowsInScales = Suppliers.memoize(() -> IntStream.range(0, rows)
                .mapToDouble(row -> inScales(row * length, (row + 1) * length))
                .toArray());
    }

    /** The RMS error of some elements, over the RMS of their scales. */
    private double inScales(int from, int to) {
        double errors = 0;
        double scales = 0;
        for (int index = from; index < to; index++) {
            errors += Math.pow(given.error(index), 2);
            scales += Math.pow(given.allowed(index, given.scales.deviations[index]) / given.limit, 2);
        }
        return Math.sqrt(errors / scales);
    }

    private double rowInScales(int row) {
        return rowsInScales.get()[row];
    }

    /** Any small change may tip a router as honest noise has, so a model with one is held to its limits alone. */
    private boolean isSuspicious() {
        return given.scales.typicalRelativeError() > COARSE
                && Medians.of(IntStream.range(0, rows).mapToDouble(this::rowInScales)) > SUSPICIOUS
                && Graph.steps(List.of(given.root)).stream().noneMatch(node -> node.op instanceof Op.Rank);
    }

    /** The search costs dozens of runs, so it is made only where the errors are larger than usual. */
    Optional<Finding> faultWithinLimits() {
        if (!isSuspicious()) {
            return Optional.empty();
        }
        int[] indices = evenSample();
        PortSuspects suspects = new PortSuspects(
                given.evaluation,
                result,
                new Witnesses(indices, given.given.pick(indices).asDoubles(), given.scales));
        suspects.faults();
        followsFault = suspects.best().isPresent();
        return suspects.best()
                .map(fault -> Finding.Cause.WRONG_RESULT.says(
                        "the errors are within their limits, but follow those of " + fault.what()));
    }

    private int[] evenSample() {
        return Spread.indices(given.given.size(), SAMPLE);
    }

    /** Those on which a fault was found within the limits. The largest errors are then mostly noise, and would hide it. */
    Optional<int[]> witnesses() {
        return followsFault ? Optional.of(evenSample()) : Optional.empty();
    }

    Remarks remarks(boolean hasFailed) {
        Map<Figure, Double> figures = new EnumMap<>(Figure.class);
        List<String> notes = new ArrayList<>();
        if (hasFailed) {
            addFirstWrongToken(figures, notes);
            if (given.root.op instanceof Op.Logits && given.evaluation.roots.size() == 1) {
                notes.add("to find the faulty layer, also hand over the states layer0, layer1 and so on");
            }
        }

        Predictions honest = given.evaluation.predictions.get(given.result);
        if (honest != null && given.given.find(value -> !Double.isFinite(value)) < 0) {
            Predictions own = Predictions.of(given.scales.values, given.given, length);
            figures.put(Figure.KL, own.divergence());
            figures.put(Figure.EXPECTED_KL, honest.divergence());
            figures.put(Figure.TOP_AGREEMENT, own.topAgreement());
            figures.put(Figure.EXPECTED_TOP_AGREEMENT, honest.topAgreement());
            notes.add("the KL divergence is " + Text.sci(own.divergence())
                    + " nats a token, and the top token agrees at "
                    + Text.percent(own.topAgreement()) + " of the positions; honest " + given.evaluation.declared
                    + " arithmetic gives about " + Text.sci(honest.divergence()) + " and "
                    + Text.percent(honest.topAgreement()));
        }
        return new Remarks(figures, notes);
    }

    private void addFirstWrongToken(Map<Figure, Double> figures, List<String> notes) {
        BoundDecoder decoder = given.evaluation.layer.decoder().orElseThrow();

        IntSummaryStatistics wrong = IntStream.range(0, rows)
                .filter(row -> !(rowInScales(row) <= WRONG_ROW) && hasError(row))
                .map(row -> decoder.positionOf(result, row))
                .summaryStatistics();
        if (IntStream.range(0, rows).anyMatch(row -> !(rowInScales(row) <= CLEARLY_WRONG) && hasError(row))) {
            figures.put(Figure.FIRST_WRONG_TOKEN, (double) wrong.getMin());
            notes.add("it goes wrong from token " + wrong.getMin() + " on, counting from 0, and at " + wrong.getCount()
                    + " of " + Text.count(rows, "position") + " in all");
        }
    }

    private boolean hasError(int row) {
        return IntStream.range(row * length, (row + 1) * length).anyMatch(index -> given.error(index) != 0);
    }
}
