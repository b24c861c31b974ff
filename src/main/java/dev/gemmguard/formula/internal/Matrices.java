package dev.gemmguard.formula.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The matrices of one product step. */
public final class Matrices {
    /** Multiplies two matrices in float64. */
    public interface Multiply {
        /** For sizes and indices, which no product has a part in. */
        Multiply NEVER = (a, b) -> {
            throw new GemmGuardException("a size or an index that depends on a matrix product is not covered");
        };

        double[] of(Dense a, Dense b);
    }

    public final int k;
    private final int m;
    private final int n;
    private final int parts;
    private final List<int[]> partsOfArgs;
    private final Multiply multiply;

    public Matrices(Node product, Multiply multiply) {
        this.multiply = multiply;
        k = product.args.get(0).length();
        n = product.length();
        List<Integer> batch = Sizes.withoutLast(product.sizes, 2);
        // Where all share one B, the batch is only more rows.
        boolean isOne = product.args.get(1).count() == k * n;
        parts = isOne ? 1 : Moves.product(batch);
        m = isOne ? Moves.product(batch) * product.size(-2) : product.size(-2);
        partsOfArgs = product.args.stream()
                .map(arg -> isOne ? new int[1] : Indices.repeating(Sizes.withoutLast(arg.sizes, 2), batch))
                .toList();
    }

    private Dense matrix(Dense all, int arg, int part) {
        int size = arg == 0 ? m * k : k * n;
        return all.reshaped(all.size() / size, size)
                .selectRows(new int[] {partsOfArgs.get(arg)[part]})
                .reshaped(arg == 0 ? m : k, arg == 0 ? k : n);
    }

    /** The row of A or the column of B behind an element. */
    public double[] line(Dense all, int arg, int element) {
        int start = partsOfArgs.get(arg)[element / (m * n)] * k * (arg == 0 ? m : n);
        double[] line = new double[k];
        Arrays.setAll(line, at -> all.at(start + (arg == 0 ? element / n % m * k + at : at * n + element % n)));
        return line;
    }

    public double[] times(Dense a, Dense b) {
        return times(a, b, multiply);
    }

    public double[] times(Dense a, Dense b, Multiply how) {
        if (parts == 1 && m * n > 0 && k > 0) {
            return how.of(matrix(a, 0, 0), matrix(b, 1, 0));
        }
        double[] all = new double[parts * m * n];
        IntStream.range(0, all.length == 0 || k == 0 ? 0 : parts)
                .parallel()
                .forEach(part ->
                        System.arraycopy(how.of(matrix(a, 0, part), matrix(b, 1, part)), 0, all, part * m * n, m * n));
        return all;
    }

    /** From one argument, given the other's values. */
    Link link(int arg, Dense other) {
        return new Link() {
            @Override
            public void push(double[][] ofArgument, double[][] ofResult) {
                if (arg == 0 && parts == 1) {
                    pushTogether(ofArgument, other, ofResult);
                    return;
                }
                IntStream.range(0, ofResult.length).parallel().forEach(draw -> {
                    Dense moves = Dense.wrap(1, ofArgument[draw].length, ofArgument[draw]);
                    RowSums.addOne(ofResult[draw], 1, arg == 0 ? times(moves, other) : times(other, moves));
                });
            }

            @Override
            public void pull(double[] ofResult, double[] ofArgument) {
                for (int part = 0; part < parts; part++) {
                    Dense gradient = Dense.wrap(parts, m * n, ofResult)
                            .selectRows(new int[] {part})
                            .reshaped(m, n);
                    double[] share = arg == 0
                            ? Dense.wrap(k, m, multiply.of(matrix(other, 1, part), gradient.transposed()))
                                    .transposed()
                                    .asDoubles()
                            : multiply.of(matrix(other, 0, part).transposed(), gradient);
                    int start = partsOfArgs.get(arg)[part] * share.length;
                    for (int at = 0; at < share.length; at++) {
                        ofArgument[start + at] += Double.isFinite(share[at]) ? share[at] : 0;
                    }
                }
            }
        };
    }

    /** The draws go below one another, so that B is read once. */
    private void pushTogether(double[][] ofA, Dense b, double[][] ofResult) {
        double[] stacked = new double[ofA.length * m * k];
        IntStream.range(0, ofA.length).forEach(draw -> System.arraycopy(ofA[draw], 0, stacked, draw * m * k, m * k));
        double[] products = multiply.of(Dense.wrap(ofA.length * m, k, stacked), b.reshaped(k, n));
        for (int draw = 0; draw < ofA.length; draw++) {
            RowSums.addOne(ofResult[draw], 1, Arrays.copyOfRange(products, draw * m * n, (draw + 1) * m * n));
        }
    }
}
