package dev.gemmguard.formula.internal.decoder;

import java.util.stream.IntStream;

/**
 * A rotary embedding: each pair of a head's first elements turns by its position times a frequency.
 *
 * @param size how many elements of a head turn
 */
record Rotary(double base, int size, boolean pairsNeighbours, Stretch stretch) {
    /**
     * How a model reaches past the context that it was first trained on.
     *
     * @param magnitude what the cosines and sines are multiplied by
     * @param switchesAfter the length beyond which it has other divisors, or 0
     */
    record Stretch(Divisor divisor, double magnitude, int switchesAfter) {
        static final Stretch NONE = new Stretch((rotary, pair, isLong) -> 1, 1, 0);

        static Stretch linear(double factor) {
            return new Stretch((rotary, pair, isLong) -> factor, 1, 0);
        }

        /** A divisor for each pair, in one list for short sequences and in another for long ones. */
        static Stretch listed(double[] ofShort, double[] ofLong, double magnitude, int switchesAfter) {
            return new Stretch((rotary, pair, isLong) -> (isLong ? ofLong : ofShort)[pair], magnitude, switchesAfter);
        }

        /** Pairs that turn seldom within the first context are slowed, and those that turn often are not. */
        static Stretch llama3(double factor, int context, double fewTurns, double manyTurns) {
            return new Stretch(
                    (rotary, pair, isLong) -> {
                        double turns = context * rotary.frequency(pair) / (2 * Math.PI);
                        return blend(factor, (manyTurns - turns) / (manyTurns - fewTurns));
                    },
                    1,
                    0);
        }

        /** The same, with a ramp that is straight in the pair's number. Its ends are usually rounded outward. */
        static Stretch yarn(double factor, int context, double fewTurns, double manyTurns, boolean roundsEnds) {
            return new Stretch(
                    (rotary, pair, isLong) -> {
                        double first = rotary.pairWith(manyTurns, context);
                        double last = rotary.pairWith(fewTurns, context);
                        double from = Math.max(0, roundsEnds ? Math.floor(first) : first);
                        double to = Math.min(rotary.size - 1, roundsEnds ? Math.ceil(last) : last);
                        return blend(factor, (pair - from) / Math.max(NARROWEST_RAMP, to - from));
                    },
                    factor > 1 ? 1 + Math.log(factor) / 10 : 1,
                    0);
        }

        private static double blend(double factor, double slowedShare) {
            double share = Math.max(0, Math.min(1, slowedShare));
            return 1 / (share / factor + 1 - share);
        }

        Stretch withMagnitude(double other) {
            return new Stretch(divisor, other, switchesAfter);
        }
    }

    /** What slows one pair. */
    interface Divisor {
        double of(Rotary rotary, int pair, boolean isLong);
    }

    /** YaRN's usual ends, in turns within the first context. */
    static final double FEW_TURNS = 1;

    static final double MANY_TURNS = 32;

    private static final double NARROWEST_RAMP = 1e-3;

    private double frequency(int pair) {
        return Math.pow(base, -2.0 * pair / size);
    }

    private double pairWith(double turns, int context) {
        return size * Math.log(context / (2 * Math.PI * turns)) / (2 * Math.log(base));
    }

    double[] frequencies(boolean isLong) {
        return IntStream.range(0, size / 2)
                .mapToDouble(pair -> frequency(pair) / stretch.divisor.of(this, pair, isLong))
                .toArray();
    }
}
