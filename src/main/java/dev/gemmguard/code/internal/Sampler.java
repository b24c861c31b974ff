package dev.gemmguard.code.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.internal.rewrite.Draw;
import dev.gemmguard.code.internal.rewrite.RandomRounding;
import dev.gemmguard.code.internal.rewrite.RewritingLoader;
import dev.gemmguard.code.internal.rewrite.RoundingControl;
import dev.gemmguard.code.internal.values.Numbers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs of rewritten code in one precision, as far as they give results of the same sizes as the real run's. */
public final class Sampler {
    /**
     * The arithmetic that the runs stand for.
     *
     * @param bits those of each step
     * @param operandBits those of a multiplication's operands
     * @param range that of each step that has fewer bits than a double
     * @param moves by how many roundings a loose run moves each input
     */
    public record Precision(int bits, int operandBits, Draw.Range range, double moves) {
        /** Each operation keeps the bits of its own type. */
        public static final Precision OWN = new Precision(Draw.ALL_BITS, Draw.ALL_BITS, Draw.Range.FLOAT, 1);

        public static final Precision FLOAT = new Precision(24, 24, Draw.Range.FLOAT, 1);
    }

    private final RewrittenCode code;
    private final ResultPlaces places;
    private final List<Numbers> real;
    private final Precision precision;
    private final String role;
    private final Map<Long, Optional<List<double[]>>> known = new HashMap<>();
    private String lastTrouble = "its results have other sizes. Return something whose size is fixed";

    /** The role is what an error calls the code. */
    public Sampler(RewrittenCode code, ResultPlaces places, Outputs real, Precision precision, String role) {
        this.role = role;
        this.code = code;
        this.places = places;
        this.real = places.in(real);
        this.precision = precision;
    }

    /** By how many roundings a stable method may move each input, and its result. */
    public double moves() {
        return precision.moves();
    }

    /**
     * The first so many runs that round every operation at random. For each, the values of each result.
     *
     * @throws GemmGuardException if most of them break
     */
    public synchronized List<List<double[]>> rounded(int count) {
        List<List<double[]>> runs = runs(count, false);
        if (2 * runs.size() < count) {
            throw CodeErrors.refusal(role, "with other roundings " + lastTrouble, null);
        }
        return runs;
    }

    /** Runs that also move the inputs, and in which no sum is compensated and no step leaves a narrow range. Those that break are left out. */
    public synchronized List<List<double[]>> loose(int count) {
        return runs(count, true);
    }

    private List<List<double[]>> runs(int count, boolean isLoose) {
        List<List<double[]>> runs = new ArrayList<>();
        for (int at = 0; at < count && at - runs.size() <= count / 2; at++) {
            long seed = 2L * at + (isLoose ? 1 : 0);
            Draw draw = new Draw(
                    seed,
                    precision.bits(),
                    precision.operandBits(),
                    isLoose ? Draw.Range.UNLIMITED : precision.range(),
                    isLoose,
                    Optional.empty(),
                    0,
                    code.mostSteps());
            known.computeIfAbsent(seed, unused -> run(draw, isLoose ? array -> moved(array, seed) : array -> array))
                    .ifPresent(runs::add);
        }
        return runs;
    }

    /** Runs in which only some lines round at random, by so many last places. */
    public synchronized List<List<double[]>> ofLines(BitSet lines, double gain, int count) {
        return IntStream.range(0, count)
                .mapToObj(seed -> new Draw(
                        seed,
                        precision.bits(),
                        precision.operandBits(),
                        precision.range(),
                        false,
                        Optional.of(lines),
                        gain,
                        code.mostSteps()))
                .flatMap(draw -> run(draw, array -> array).stream())
                .toList();
    }

    private Optional<List<double[]>> run(Draw draw, UnaryOperator<Object> change) {
        try {
            return places.valuesIn(CodeErrors.of(role, () -> code.draw(draw, change, places.variables())), real);
        } catch (CodeRuns.Threw threw) {
            lastTrouble = threw.thrown() instanceof RoundingControl.Stopped stopped
                    ? stopped.getMessage() + ", and was at " + firstFrameOfUser(stopped)
                            + ". A loop there may wait for an exact value, or for more digits than it has; give it a tolerance or a bound"
                    : "it throws " + threw.thrown() + " at " + firstFrameOfUser(threw.thrown())
                            + ". It may need exact values, or more digits than it has; use milder data";
            return Optional.empty();
        }
    }

    private static String firstFrameOfUser(Throwable thrown) {
        return Stream.of(thrown.getStackTrace())
                .filter(frame -> RewritingLoader.NAME.equals(frame.getClassLoaderName())
                        && !frame.getClassName().equals(RandomRounding.class.getName()))
                .findFirst()
                .map(frame -> new StackTraceElement(
                                frame.getClassName(), frame.getMethodName(), frame.getFileName(), frame.getLineNumber())
                        .toString())
                .orElse("an unknown line");
    }

    /** Equal magnitudes move alike, so that ties and symmetry remain. */
    private Object moved(Object array, long seed) {
        if (array instanceof double[] doubles) {
            Arrays.setAll(doubles, at -> moved(doubles[at], seed, precision.bits()));
        } else {
            float[] floats = (float[]) array;
            for (int at = 0; at < floats.length; at++) {
                floats[at] = (float) moved(floats[at], seed, Math.min(precision.bits(), Precision.FLOAT.bits()));
            }
        }
        return array;
    }

    /** Half of the values stay, and a quarter go each way by one last place. */
    private double moved(double value, long seed, int bits) {
        long once = (Double.doubleToLongBits(Math.abs(value)) + seed) * 0x9E37_79B9_7F4A_7C15L;
        long choice = (((once ^ (once >>> 32)) + seed) * 0x9E37_79B9_7F4A_7C15L) >>> 62;
        if (choice > 1 || value == 0 || !Double.isFinite(value)) {
            return value;
        }
        double step = Math.scalb(precision.moves(), Math.getExponent(value) + 1 - bits);
        return value + Math.copySign(step, choice == 0 ? value : -value);
    }
}
