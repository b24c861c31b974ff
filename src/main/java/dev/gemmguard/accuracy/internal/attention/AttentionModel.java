package dev.gemmguard.accuracy.internal.attention;

import dev.gemmguard.accuracy.internal.model.ErrorModel;
import dev.gemmguard.accuracy.internal.model.HonestSums;
import dev.gemmguard.accuracy.internal.model.Noise;
import dev.gemmguard.accuracy.internal.model.Oracle;
import dev.gemmguard.precision.internal.Recipe;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The errors of honest attention in one mode, from the pass that computed its reference. */
final class AttentionModel implements Oracle.Model {
    /** A tensor core cuts where IEEE arithmetic rounds, which doubles each step's error. */
    private static final double TRUNCATING = 2;

    /** A query's results in honest arithmetic, the first with only the operands rounded; and its partial sums' squares. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    private record Row(List<double[]> results, double[] partialSums) {}

    private final AttentionOracle oracle;
    private final AttentionOracle.Pass pass;
    private final Recipe mode;
    private final ErrorModel output;
    private final double toUnits;
    private final int width;

    AttentionModel(AttentionOracle oracle, AttentionOracle.Pass pass) {
        this.oracle = oracle;
        this.pass = pass;
        mode = pass.mode();
        output = new ErrorModel(mode, 1, false, false, oracle.unit());
        toUnits = 1 / oracle.unit();
        width = oracle.window().columns().length;
    }

    @Override
    public Noise noise(int index) {
        return noise(index, pass.values()[index]);
    }

    private Noise noise(int index, double reference) {
        return new Noise(0, pass.variances()[index], pass.drifts()[index], output.ofOutput(reference * toUnits));
    }

    @Override
    public void load(int first, int count, double[] references, double[] squares, double[] variances, double[] drifts) {
        System.arraycopy(pass.variances(), first, variances, 0, count);
        System.arraycopy(pass.drifts(), first, drifts, 0, count);
        for (int j = 0; j < variances.length; j++) {
            variances[j] += drifts[j] * drifts[j] + output.ofOutput(references[j]);
        }
    }

    /** A query that sees no key may give NaN, and so may one that sees an infinity, which a running maximum multiplies by zero. */
    @Override
    public boolean accepts(int index, double value, double scales) {
        List<double[]> answers = pass.padding().get(index / width);
        if (answers == null) {
            return Double.isNaN(value)
                    && (pass.unseeing().get(index / width) || Double.isInfinite(pass.values()[index]));
        }
        return answers.stream()
                .mapToDouble(answer -> answer[index % width])
                .anyMatch(answer -> Double.compare(answer + 0.0, value + 0.0) == 0
                        || (answer != 0
                                && Math.abs(value - answer) * toUnits
                                        <= scales * noise(index, answer).scale()));
    }

    /** Values that repeat, or that go with their keys, let errors pile up. A whole row costs little more than one element. */
    @Override
    public IntFunction<Oracle.Replayed> replay() {
        Map<Integer, Row> rows = new HashMap<>();
        double perPartialSum = Math.pow(
                Math.scalb(HonestSums.CHAIN * (mode.accumulator().truncating() ? TRUNCATING : 1), -sumBits()), 2);
        return index -> {
            if ((long) rows.size() * width > AttentionOracle.SCORES_PER_BLOCK) {
                rows.clear();
            }
            Row row = rows.computeIfAbsent(index / width, this::replayRow);
            double[] errors = row.results().stream()
                    .mapToDouble(each -> (each[index % width] - pass.values()[index]) * toUnits)
                    .map(error -> Double.isFinite(error) ? error : 0)
                    .toArray();
            double largest = DoubleStream.concat(
                            DoubleStream.of(errors).map(error -> error * error),
                            DoubleStream.of(pass.variances()[index], perPartialSum * row.partialSums()[index % width]))
                    .filter(Double::isFinite)
                    .max()
                    .orElse(0);
            Noise usual = noise(index);
            return new Oracle.Replayed(
                    new Noise(0, largest, usual.drift(), usual.output()), errors[0], 0, errors[1] - errors[0]);
        };
    }

    /** An FP8 core's narrow steps are in the usual scale, as far as they go between promotions. */
    private int sumBits() {
        return mode.accumulator().format().bits();
    }

    private Row replayRow(int row) {
        AttentionSample sample = new AttentionSample(
                oracle, IntStream.range(row * width, (row + 1) * width).toArray());
        return new Row(
                Stream.concat(Stream.of(sample.ideal(mode)), sample.chains(mode, mode).stream())
                        .toList(),
                sample.partialSums());
    }
}
