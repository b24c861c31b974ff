package dev.gemmguard.accuracy.internal.code;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.internal.Text;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import java.util.BitSet;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The errors of honest kernels in one result of plain code, with the answers that a kernel's values have chosen. */
final class CodeModel implements Oracle.Model {
    /** A deviation of so many units still has a square. */
    private static final double UNBOUNDED = 1e150;

    /** Values of two to this power, in the unit, still have squares that can be added up. */
    private static final int WIDE_RANGE = 480;

    /** The reference, or a run's value where that run has taken the same branch as the kernel. */
    final double[] values;

    final double[] squares;
    final double unit;
    final DrawScales scales;

    private final Dense given;
    private final Recipe mode;
    private final boolean isWhole;
    private final ErrorModel output;
    private final double typical;
    private final BitSet unjudged = new BitSet();

    /** The plain code gives exactly zero there in every run, and the kernel no more than roundings of the data would leave. */
    private final BitSet nearZero = new BitSet();

    CodeModel(DrawScales scales, boolean isWhole, Dense given, Recipe mode, double limit) {
        this.scales = scales;
        this.isWhole = isWhole;
        this.given = given;
        this.mode = mode;
        values = scales.reference.clone();
        typical = RowTypes.rms(values, 0, values.length);
        unit = unitOf(typical > 0 ? values : scales.deviations);
        output = new ErrorModel(mode, 1, false, false, unit);
        squares = new double[values.length];
        double perTerm = ErrorModel.ROUNDING * mode.stepFormat().unitRoundoff();
        double residue = limit * mode.stepFormat().unitRoundoff() * Math.max(typical, scales.ofInputs);
        for (int at = 0; at < values.length; at++) {
            double size = Math.abs(given.at(at));
            nearZero.set(at, !isWhole && values[at] == 0 && scales.deviations[at] == 0 && size > 0 && size <= residue);
            // An element that cancels is as large as the terms that its error comes from, up to a typical element.
            double terms = scales.deviations[at] / perTerm;
            squares[at] = Math.pow(Math.min(UNBOUNDED, (typical > 0 ? Math.min(terms, typical) : terms) / unit), 2);
            if (!isWithin(at, values[at], limit)) {
                chooseAnswer(at, limit);
            }
        }
    }

    /** Beside a few huge elements, the squares of the others' errors must not underflow. */
    private static double unitOf(double[] sizes) {
        double[] usual = DoubleStream.of(sizes)
                .map(Math::abs)
                .filter(size -> size > 0 && Double.isFinite(size))
                .toArray();
        int largest = Math.getExponent(DoubleStream.of(usual).max().orElse(1));
        int least = Math.getExponent(DoubleStream.of(usual).min().orElse(1));
        int exponent = largest - least > WIDE_RANGE / 2 ? largest - WIDE_RANGE : largest;
        return FloatFormat.powerOfTwo(Math.max(-1000, Math.min(1000, exponent)));
    }

    private boolean isWithin(int at, double answer, double scaleCount) {
        return Double.compare(given.at(at), answer) == 0
                || Math.abs(given.at(at) - answer)
                        <= (isWhole ? 0 : scaleCount * unit * noise(at, answer).scale());
    }

    /** Whether any element is so far off that more runs are worth their time. */
    boolean wantsMoreRuns(double limit) {
        return IntStream.range(0, values.length).anyMatch(at -> !isWithin(at, values[at], limit / 2));
    }

    private void chooseAnswer(int at, double limit) {
        double reference = values[at];
        for (double[] run : scales.rounded) {
            if (Double.isFinite(run[at]) != Double.isFinite(reference)) {
                // Rounding decides whether the code has a result here, so nothing says what the kernel's should be.
                unjudged.set(at, Double.isFinite(given.at(at)) != Double.isFinite(reference));
            } else if (isJump(at, run[at], limit) && isWithin(at, run[at], limit)) {
                values[at] = run[at];
                return;
            }
        }
    }

    private boolean isJump(int at, double answer, double limit) {
        return isWhole
                || Math.abs(answer - values[at]) > limit * unit * noise(at).scale();
    }

    @Override
    public Noise noise(int index) {
        return noise(index, values[index]);
    }

    /** Another algorithm has biases of its own, so all of an error may lean one way. */
    private Noise noise(int index, double value) {
        double deviation = nearZero.get(index) ? Math.abs(given.at(index)) : scales.deviations[index];
        return new Noise(0, 0, Math.min(UNBOUNDED, deviation / unit), output.ofOutput(value / unit));
    }

    @Override
    public boolean cannotJudge(int index) {
        return unjudged.get(index);
    }

    @Override
    public boolean accepts(int index, double value, double unusedScales) {
        return unjudged.get(index);
    }

    @Override
    public double independent() {
        return scales.independent();
    }

    @Override
    public boolean sharesErrorsAlongLines() {
        return false;
    }

    @Override
    public Optional<String> doubt(double widening) {
        if (!nearZero.isEmpty()) {
            int first = nearZero.nextSetBit(0);
            return Optional.of(
                    "element " + first + " is " + Text.digits(given.at(first), 3)
                            + ", where the plain code gives exactly 0. "
                            + "That may be a rounding error, but the plain code makes none there to give a limit. Use less regular data");
        }
        if (typical == 0 && DoubleStream.of(scales.deviations).anyMatch(deviation -> deviation > 0)) {
            return Optional.of(
                    "the plain code gives 0, and other roundings give other values, so zeros would pass too. "
                            + "Compare a result that does not cancel, or use milder data");
        }
        long open =
                IntStream.range(0, values.length).filter(this::hasOtherAnswer).count();
        if (2 * open <= values.length) {
            return Optional.empty();
        }
        return Optional.of("with other roundings, the plain code itself gives other answers for " + open + " of "
                + Text.count(values.length, "element") + ". Use data that lies further from its ties and thresholds");
    }

    /** A real number that jumps still has a narrow limit around each answer. A truth value then has no wrong one. */
    private boolean hasOtherAnswer(int at) {
        return isWhole && scales.rounded.stream().anyMatch(run -> run[at] != scales.reference[at]);
    }

    @Override
    public Optional<String> doubtOfRows() {
        return IntStream.range(0, values.length)
                .filter(at -> typical > 0 && Double.isFinite(given.at(at)))
                .filter(at -> Math.abs(given.at(at) - values[at]) > Math.max(Math.abs(values[at]), typical) / 2)
                .mapToObj(at -> "element " + at + " is off by half its size or more, and honest " + mode
                        + " arithmetic can do as badly there. Use a finer mode or milder data")
                .findFirst();
    }
}
