package dev.gemmguard.formula.internal;

import org.jspecify.annotations.Nullable;

/** How a step's result moves, to first order, when one of its arguments does. */
public interface Link {
    /** Adds each draw's moves of the result, given the argument's. */
    void push(double[][] ofArgument, double[][] ofResult);

    /** The transpose: adds a gradient with respect to the argument, given one with respect to the result. */
    void pull(double[] ofResult, double[] ofArgument);

    /** Each element of the result has one source, times a slope. Null stands for the same index, and for a slope of 1. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Gather(int @Nullable [] sources, double @Nullable [] slopes) implements Link {
        @Override
        public void push(double[][] ofArgument, double[][] ofResult) {
            for (int draw = 0; draw < ofResult.length; draw++) {
                push(ofArgument[draw], ofResult[draw]);
            }
        }

        private void push(double[] from, double[] into) {
            for (int at = 0; at < into.length; at++) {
                double slope = slopes == null ? 1 : slopes[at];
                // Nothing passes a slope of zero, not even the NaN that marks an overflow.
                if (slope != 0) {
                    into[at] += slope * from[sources == null ? at : sources[at]];
                }
            }
        }

        @Override
        public void pull(double[] ofResult, double[] ofArgument) {
            for (int at = 0; at < ofResult.length; at++) {
                double share = (slopes == null ? 1 : slopes[at]) * ofResult[at];
                ofArgument[sources == null ? at : sources[at]] += Double.isFinite(share) ? share : 0;
            }
        }
    }

    /** Each element of the argument is added to one of the result. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Scatter(int[] targets) implements Link {
        @Override
        public void push(double[][] ofArgument, double[][] ofResult) {
            for (int draw = 0; draw < ofResult.length; draw++) {
                for (int at = 0; at < targets.length; at++) {
                    ofResult[draw][targets[at]] += ofArgument[draw][at];
                }
            }
        }

        @Override
        public void pull(double[] ofResult, double[] ofArgument) {
            for (int at = 0; at < targets.length; at++) {
                ofArgument[at] += ofResult[targets[at]];
            }
        }
    }

    /** Each element of the result is the sum of a row, over a divisor. */
    record Rows(int length, double divisor) implements Link {
        @Override
        public void push(double[][] ofArgument, double[][] ofResult) {
            for (int draw = 0; draw < ofResult.length; draw++) {
                double[] terms = ofArgument[draw];
                for (int row = 0; row < ofResult[draw].length; row++) {
                    double sum = 0;
                    for (int at = row * length; at < (row + 1) * length; at++) {
                        sum += terms[at];
                    }
                    ofResult[draw][row] += sum / divisor;
                }
            }
        }

        @Override
        public void pull(double[] ofResult, double[] ofArgument) {
            for (int at = 0; at < ofArgument.length; at++) {
                ofArgument[at] += ofResult[at / length] / divisor;
            }
        }
    }

    /** Each element of the result is the sum of its row so far. */
    record Running(int length) implements Link {
        @Override
        public void push(double[][] ofArgument, double[][] ofResult) {
            for (int draw = 0; draw < ofResult.length; draw++) {
                double sum = 0;
                for (int at = 0; at < ofResult[draw].length; at++) {
                    sum = (at % length == 0 ? 0 : sum) + ofArgument[draw][at];
                    ofResult[draw][at] += sum;
                }
            }
        }

        @Override
        public void pull(double[] ofResult, double[] ofArgument) {
            double sum = 0;
            for (int at = ofResult.length - 1; at >= 0; at--) {
                sum = (at % length == length - 1 ? 0 : sum) + ofResult[at];
                ofArgument[at] += sum;
            }
        }
    }
}
