package dev.gemmguard.operation.internal.solver;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.RowSums;
import dev.gemmguard.operation.internal.Axes;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.SeededOperands;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A solve, an inverse or a factorisation. Its results have no reference, because the matrix's conditioning moves them, so it is
 * judged by the products that they must give.
 *
 * @param isDefinite whether its seeded matrices are symmetric and positive definite
 * @param shown the results that this stands for: all of them, or one
 */
public record Factorisation(Method method, List<Slot> inputs, boolean isDefinite, List<Slot> shown)
        implements Computation {
    public static final String DEFINITE = "positive-definite";
    public static final List<String> KINDS =
            List.of("normal", "positive", "ill-conditioned", "graded", "tiny-diagonal");

    /** A Gram matrix's diagonal is raised by this share, which keeps it definite in float32. */
    private static final double RAISED = 0x1p-12;

    /** The methods, with the names of their tensors. */
    public enum Method {
        SOLVE("a b", "x"),
        INVERSE("a", "x"),
        LU("a", "l u"),
        CHOLESKY("a", "l"),
        QR("a", "q r");

        private final String operands;
        private final String results;

        Method(String operands, String results) {
            this.operands = operands;
            this.results = results;
        }

        public List<String> operands() {
            return List.of(operands.split(" ", -1));
        }

        public List<String> results() {
            return List.of(results.split(" ", -1));
        }
    }

    /** A solve without sizes for B has one right-hand side. */
    public static Factorisation of(Method method, List<List<Integer>> sizes, boolean isDefinite) {
        List<Integer> a = sizes.get(0);
        boolean mayBeTall = method == Method.QR && !isDefinite;
        if (a.size() != 2 || a.get(0) < a.get(1) || (a.get(0) > a.get(1) && !mayBeTall)) {
            throw new GemmGuardException(Names.of(method) + " takes one square matrix"
                    + (mayBeTall ? ", or one with more rows than columns" : "") + ", and not " + Sizes.spell(a));
        }
        Sizes.count(a);
        if (method != Method.SOLVE) {
            List<Integer> second = List.of(a.get(1), a.get(1));
            return new Factorisation(
                    method,
                    List.of(new Slot("a", a)),
                    isDefinite,
                    IntStream.range(0, method.results().size())
                            .mapToObj(at -> new Slot(method.results().get(at), at == 0 ? a : second))
                            .toList());
        }
        List<Integer> b = sizes.size() > 1 ? sizes.get(1) : List.of(a.get(0));
        if (b.size() > 2 || !b.get(0).equals(a.get(0))) {
            throw new GemmGuardException("b must have the " + a.get(0) + " rows of a, and not be " + Sizes.spell(b));
        }
        List<Integer> columns = List.of(b.get(0), Sizes.count(b) / b.get(0));
        return new Factorisation(
                method, List.of(new Slot("a", a), new Slot("b", columns)), isDefinite, List.of(new Slot("x", columns)));
    }

    @Override
    public List<Computation> results() {
        return shown.stream()
                .<Computation>map(result -> new Factorisation(method, inputs, isDefinite, List.of(result)))
                .toList();
    }

    @Override
    public String resultName() {
        return shown.size() < method.results().size() ? shown.get(0).name() : "";
    }

    @Override
    public List<Integer> resultSizes() {
        return shown.size() == 1
                ? shown.get(0).sizes()
                : List.of(shown.stream()
                        .map(result -> Sizes.count(result.sizes()))
                        .reduce(0, Math::addExact));
    }

    @Override
    public List<String> axes() {
        return Axes.named(resultSizes().size(), List.of("row", "column"));
    }

    @Override
    public int depth() {
        return inputs.get(0).sizes().get(0);
    }

    @Override
    public double multiplyAdds() {
        return (double) depth() * elements();
    }

    @Override
    public long elements() {
        return Stream.concat(inputs.stream(), shown.stream())
                .mapToLong(slot -> Sizes.count(slot.sizes()))
                .sum();
    }

    @Override
    public List<String> kinds() {
        return KINDS;
    }

    @Override
    public List<Dense> draw(String kind, long seed, boolean wide) {
        Random random = SeededOperands.random(this, seed, 0);
        Size size = Size.of(inputs.get(0).sizes());
        double[] shared = SeededOperands.draw("normal", List.of(size.columns()), true, true, random)
                .toDoubles();
        Dense drawn = Dense.generate(size.rows(), size.columns(), true, (row, column) -> switch (kind) {
            case "positive" -> random.nextDouble();
            case "ill-conditioned" -> shared[column] + 0.01 * random.nextGaussian();
            // A solver must swap rows here, and must choose them by magnitude.
            case "tiny-diagonal" -> random.nextDouble() * (row == column ? 0x1p-20 : -1);
            case "graded" -> Math.scalb(random.nextGaussian(), row % 8 - 4);
            default -> random.nextGaussian();
        });
        return Stream.concat(
                        Stream.of((isDefinite || method == Method.CHOLESKY ? gram(drawn) : drawn).stored(wide)),
                        inputs.stream().skip(1).map(b -> SeededOperands.draw("normal", b.sizes(), false, wide, random)))
                .toList();
    }

    private static Dense gram(Dense matrix) {
        double[][] rows =
                IntStream.range(0, matrix.rows()).mapToObj(matrix::row).toArray(double[][]::new);
        return Dense.generate(
                rows.length,
                rows.length,
                true,
                (row, column) -> RowSums.dot(rows[row], rows[column]) / rows.length * (row == column ? 1 + RAISED : 1));
    }

    @Override
    public String toString() {
        return inputs.stream()
                .map(slot -> Sizes.spell(slot.sizes()))
                .collect(Collectors.joining(":", Names.of(method) + ":", isDefinite ? "," + DEFINITE : ""));
    }
}
