package dev.gemmguard.accuracy.internal.formula;

import dev.gemmguard.accuracy.internal.reference.RowMap;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.DoubleStream;

/** How far some runs' logits move the predictions that the exact ones make. */
public final class Predictions {
    private final int length;

    /** Kept apart and added in order of size, so that the total does not depend on the order of threads. */
    private final List<Double> divergences = new ArrayList<>();

    private int sameTop;

    Predictions(int length) {
        this.length = length;
    }

    /** Of one run, against exact logits in rows of the given length. */
    static Predictions of(double[] exact, Dense run, int length) {
        Predictions predictions = new Predictions(length);
        double[] moves = new double[exact.length];
        Arrays.setAll(moves, at -> run.at(at) - exact[at]);
        predictions.add(exact, new double[][] {moves});
        return predictions;
    }

    /** Whole rows of exact logits, and for each run how far its own are from them. */
    void add(double[] exact, double[][] moves) {
        for (int start = 0; start < exact.length; start += length) {
            double[] row = Arrays.copyOfRange(exact, start, start + length);
            double[] shares = softmax(row);
            for (double[] ofRun : moves) {
                double[] moved = Arrays.copyOfRange(ofRun, start, start + length);
                double divergence = divergence(shares, moved);
                RowSums.addOne(moved, 1, row);
                count(divergence, row[top(moved)] == row[top(row)]);
            }
        }
    }

    private synchronized void count(double divergence, boolean hasSameTop) {
        divergences.add(divergence);
        sameTop += hasSameTop ? 1 : 0;
    }

    private static int top(double[] row) {
        int best = 0;
        for (int at = 1; at < row.length; at++) {
            best = row[at] > row[best] ? at : best;
        }
        return best;
    }

    private static double[] softmax(double[] row) {
        double largest = row[top(row)];
        double[] shares =
                DoubleStream.of(row).map(logit -> Math.exp(logit - largest)).toArray();
        RowMap.scale(shares, 1 / RowSums.total(shares));
        return shares;
    }

    /** In a form that keeps its digits where the moves are tiny. */
    private static double divergence(double[] shares, double[] moves) {
        double mean = RowSums.dot(shares, moves);
        double excess = 0;
        for (int at = 0; at < shares.length; at++) {
            excess += shares[at] * Math.expm1(moves[at] - mean);
        }
        return Math.max(0, Math.log1p(excess));
    }

    /** The KL divergence from the exact distribution to a run's, in nats for each token. */
    public synchronized double divergence() {
        return divergences.stream().mapToDouble(each -> each).sorted().average().orElse(Double.NaN);
    }

    /** The share of the tokens at which a run's likeliest successor is the exact one. */
    public synchronized double topAgreement() {
        return (double) sameTop / divergences.size();
    }
}
