package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.accuracy.internal.model.Remarks;
import dev.gemmguard.internal.Text;
import dev.gemmguard.result.internal.Finding;
import java.util.BitSet;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The errors of honest kernels in one result of a formula, as far as a kernel's values of it make them worth knowing. */
final class FormulaModel implements Oracle.Model {
    /** Beyond this, it is no longer a few elements that need the second look's room. */
    private static final double DOUBTED_WIDENING = 8;

    /** The share of a result that may need the excuse of a rare run. */
    private static final double RARE_SHARE = 1e-3;

    /** It keeps an element that is put at its limit from being over it by a rounding. */
    private static final double JUST_INSIDE = 1 + 0x1p-20;

    /** A deviation of so many units still has a square. */
    private static final double UNBOUNDED = 1e150;

    private final Comparison given;
    final Optional<DecoderFindings> ofDecoder;
    private final Excuses excuses;
    private final Approximations approximations;
    private final double toUnits;
    private final double lastRounding;
    private final double shareInFigures;

    final Scales scales;

    /** The reference, but NaN wherever it does not apply to the kernel's value. */
    final double[] values;

    final double[] squares;

    FormulaModel(Comparison given, Optional<DecoderFindings> ofDecoder) {
        this.given = given;
        this.ofDecoder = ofDecoder;
        scales = given.scales;
        toUnits = 1 / scales.unit;
        excuses = new Excuses(given);
        approximations = new Approximations(given);
        lastRounding = FinalStore.declared(given.root, given.evaluation.mode)
                .map(format -> ErrorModel.ROUNDING * format.unitRoundoff())
                .orElse(0.0);
        BitSet apart = (BitSet) excuses.right.clone();
        apart.or(excuses.unjudged);
        values = apart.isEmpty() ? scales.values : scales.values.clone();
        apart.stream().forEach(index -> values[index] = Double.NaN);
        shareInFigures = apart.isEmpty() ? 1 : finite(values) / Math.max(1, finite(scales.values));
        squares = squaresWithJumps();
    }

    private static double finite(double[] references) {
        return (double) DoubleStream.of(references).filter(Double::isFinite).count();
    }

    /** An element that honestly jumps by more than its own size is measured against a typical one. */
    private double[] squaresWithJumps() {
        int[] jumped = Stream.of(excuses.likely.stream(), excuses.rare.stream(), flippedZeros())
                .flatMapToInt(each -> each)
                .filter(index -> Math.pow(given.error(index) * toUnits, 2) > scales.squares[index])
                .toArray();
        double[] all = jumped.length == 0 ? scales.squares : scales.squares.clone();
        for (int index : jumped) {
            all[index] = Math.max(scales.typicalSquare, Math.pow(given.error(index) * toUnits, 2));
        }
        return all;
    }

    /** A code of zero has no size of its own, and may flip by so little that it is within its limit at first sight. */
    private IntStream flippedZeros() {
        return IntStream.range(0, values.length)
                .filter(index -> values[index] == 0 && scales.squares[index] == 0 && given.error(index) > 0)
                .filter(index -> !given.doubtful.get(index) && given.likelyDeviation(index) > 0);
    }

    @Override
    public Noise noise(int index) {
        return noise(index, approximations.capped(index, scales.deviations[index]));
    }

    private Noise noise(int index, double deviation) {
        double value = scales.values[index] * toUnits;
        double inUnits = Math.min(UNBOUNDED, deviation * toUnits);
        double drift = drift(inUnits, value);
        return new Noise(0, inUnits * inUnits - drift * drift, drift, given.ofOutput(value));
    }

    /** A library's functions have biases of their own, so all but the last rounding may lean one way. */
    private double drift(double deviation, double value) {
        double last = lastRounding * value;
        return lastRounding == 0 ? deviation : Math.sqrt(Math.max(0, deviation * deviation - last * last));
    }

    @Override
    public void load(int first, int count, double[] references, double[] squares, double[] variances, double[] drifts) {
        for (int j = 0; j < count; j++) {
            double deviation =
                    Math.min(UNBOUNDED, approximations.capped(first + j, scales.deviations[first + j]) * toUnits);
            drifts[j] = drift(deviation, references[j]);
            variances[j] = deviation * deviation + given.ofOutput(references[j]);
        }
    }

    @Override
    public boolean accepts(int index, double value, double unusedScales) {
        return excuses.right.get(index) || excuses.unjudged.get(index);
    }

    @Override
    public boolean cannotJudge(int index) {
        return excuses.unjudged.get(index);
    }

    /** Elements that are judged apart take their share of the independent errors with them, so the rest vary more by chance. */
    @Override
    public double independent() {
        return shareInFigures > 0 ? Math.max(1, scales.independent * shareInFigures) : 1;
    }

    @Override
    public boolean sharesErrorsAlongLines() {
        return false;
    }

    @Override
    public IntFunction<Oracle.Replayed> replay() {
        return index -> new Oracle.Replayed(noise(index, approximations.capped(index, replayed(index))), 0, 0, 0);
    }

    /** An element that only a rare run explains is put at its limit, so that many of them still fail the RMS. */
    private double replayed(int index) {
        if (excuses.rare.get(index)) {
            return JUST_INSIDE * given.error(index) / given.limit;
        }
        // The first draws were possible runs too, and may have met what the later ones have not.
        double likely = given.likelyDeviation(index);
        return given.used(index, given.value(index)) <= 1 ? likely : Math.max(likely, scales.deviations[index]);
    }

    @Override
    public Optional<Finding> faultWithinLimits() {
        return FinalStore.truncation(given).or(() -> ofDecoder.flatMap(DecoderFindings::faultWithinLimits));
    }

    @Override
    public Remarks remarks(boolean hasFailed) {
        return ofDecoder.map(findings -> findings.remarks(hasFailed)).orElse(Remarks.NONE);
    }

    @Override
    public Optional<String> doubt(double widening) {
        Optional<String> step = given.evaluation.secondLook.firstJump().map(Object::toString);
        if (widening > DOUBTED_WIDENING && step.isPresent()) {
            return Optional.of(
                    "values lie so near a jump in " + step.get()
                            + " that honest kernels flip codes or choices there, and much of the result moves with them. Judge the parts before and after that step apart");
        } else if (excuses.rare.cardinality() > 1 + RARE_SHARE * values.length) {
            return Optional.of(Text.count(excuses.rare.cardinality(), "element")
                    + " could be so far off only in rare runs, near a jump or a pole"
                    + step.map(name -> " such as " + name).orElse("")
                    + ". Use other data, or judge the parts before and after that step apart");
        }
        return Optional.empty();
    }

    @Override
    public Optional<String> doubtOfRows() {
        return new WildRows(given, values)
                .first()
                .map(
                        row -> "row " + row + " is off by half its size or more. Honest " + given.evaluation.declared
                                + " arithmetic can do as badly there, but none of the runs that were tried gives that row. Use a finer mode or milder data");
    }
}
