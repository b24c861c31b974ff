package dev.gemmguard.accuracy.internal.backward;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.reference.Multiplier;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.solver.Factorisation;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.ejml.dense.row.NormOps_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;

/** The products by which each method is judged. A triangular factor's other triangle is not read, as in LAPACK. */
public final class Identities {
    /** The singular values of a larger matrix would take far longer than the check. */
    private static final int LARGEST_CONDITIONED = 1 << 20;

    /** Rounding leaves a computed matrix far nearer to symmetric than this. */
    private static final double SYMMETRY = 0x1p-6;

    private final Factorisation factorisation;
    private final Dense a;
    private final double condition;
    private final Recipe mode;

    private Identities(Factorisation factorisation, Dense a, Recipe mode) {
        this.factorisation = factorisation;
        this.a = a;
        this.mode = mode;
        condition = a.size() > LARGEST_CONDITIONED || !isFinite(a)
                ? Double.NaN
                : NormOps_DDRM.conditionP2(Solutions.ejml(a));
    }

    /** None for an operation whose results have a reference. */
    public static List<Identity> of(Computation computation, List<Dense> inputs, List<Dense> results, Recipe mode) {
        if (!(computation instanceof Factorisation factorisation)) {
            return List.of();
        }
        if (!mode.ofFormulas().equals(mode)) {
            throw new GemmGuardException(mode + " is a mode for one layer, and not for " + computation);
        }
        Identities of = new Identities(factorisation, inputs.get(0), mode);
        Dense first = results.get(0);
        return switch (factorisation.method()) {
            case SOLVE -> List.of(of.solve(first, inputs.get(1)));
            case INVERSE -> List.of(of.inverse(first));
            case LU -> List.of(of.factors("l-times-u", shuffledLower(first), upper(results.get(1))));
            case CHOLESKY -> List.of(of.cholesky(upper(first.transposed())));
            case QR -> List.of(of.factors("q-times-r", first, upper(results.get(1))), of.orthogonal(first));
        };
    }

    private Identity solve(Dense x, Dense b) {
        Dense sizes = canBeSolved(x) ? Solutions.byEquation(a, x) : Solutions.normwise(a, x);
        return withDoubt(identity("a-times-x", a, x, b, sizes::get), x, b);
    }

    /** Each stable method keeps only one of the two residuals small. */
    private Identity inverse(Dense x) {
        Identity right = residual(a, x);
        Identity left = residual(a.transposed(), x.transposed());
        return withDoubt(squaredError(left) < squaredError(right) ? left : right, x, unit(a.rows()));
    }

    private Identity residual(Dense matrix, Dense x) {
        return identity("residual", matrix, x, unit(a.rows()), Solutions.normwise(matrix, x)::get);
    }

    private boolean canBeSolved(Dense x) {
        return isFinite(a) && isFinite(x);
    }

    private Identity withDoubt(Identity identity, Dense x, Dense b) {
        return identity.inDoubt(canBeSolved(x) && isFinite(b) ? Solutions.doubt(a, x, b) : Optional.empty());
    }

    private static double squaredError(Identity identity) {
        return IntStream.range(0, identity.target().size())
                .mapToDouble(at -> Math.pow(
                        (identity.product().at(at) - identity.target().at(at))
                                / identity.sizes().at(at),
                        2))
                .sum();
    }

    /** Pivots and reflections move a column's error to any of its rows. */
    private Identity factors(String name, Dense left, Dense right) {
        double[] ofColumns = Solutions.columnNorms(a);
        return identity(name, left, right, a, (row, column) -> ofColumns[column]);
    }

    private Identity orthogonal(Dense q) {
        return identity("orthogonality", q.transposed(), q, unit(q.columns()), (row, column) -> 1);
    }

    private Identity cholesky(Dense transposed) {
        Dense.Generator size =
                (row, column) -> Math.sqrt(Math.abs(a.get(row, row))) * Math.sqrt(Math.abs(a.get(column, column)));
        for (int at = 0; at < a.size(); at++) {
            int row = at / a.rows();
            int column = at % a.rows();
            if (Math.abs(a.at(at) - a.get(column, row)) > SYMMETRY * size.at(row, column)) {
                throw new GemmGuardException("cholesky takes a whole symmetric matrix, but a[" + row + ", " + column
                        + "] is not a[" + column + ", " + row + "]");
            }
        }
        // The factor's diagonal is positive, so a column of the other sign must not give the same product.
        Dense signed = Dense.generate(
                a.rows(),
                a.rows(),
                transposed.isWide(),
                (row, column) -> Math.copySign(1, transposed.get(row, row)) * transposed.get(row, column));
        return identity("l-times-transpose", transposed.transposed(), signed, a, size);
    }

    private Identity identity(String name, Dense left, Dense right, Dense target, Dense.Generator size) {
        Dense product = Dense.wrap(
                left.rows(),
                right.columns(),
                Multiplier.of(factorisation.multiplyAdds()).at(left, right).reference(left, right));
        Dense sizes = Dense.generate(target.rows(), target.columns(), true, size)
                .map(true, value -> Double.isFinite(value) ? value : 0);
        // Where a right kernel may break down, there is nothing to hold one to.
        Dense nothing = target.map(true, value -> Double.NaN);
        return !isFinite(product) && mayBreakDown(left, right, target)
                ? new Identity(factorisation, name, nothing, nothing, sizes, condition, Optional.empty())
                : new Identity(factorisation, name, product, target, sizes, condition, Optional.empty());
    }

    private boolean mayBreakDown(Dense left, Dense right, Dense target) {
        double roundoff = Math.scalb(
                1.0,
                -Math.min(
                        mode.stepFormat().bits(),
                        Math.min(mode.a().bits(), mode.b().bits())));
        return left.find(Unwritten::is) < 0
                && right.find(Unwritten::is) < 0
                && (!isFinite(a)
                        || !isFinite(target)
                        || (a.size() <= LARGEST_CONDITIONED && !(condition * roundoff < 1))
                        || (factorisation.method() == Factorisation.Method.CHOLESKY
                                && !DecompositionFactory_DDRM.chol(a.rows(), true)
                                        .decompose(Solutions.ejml(a))));
    }

    private static boolean isFinite(Dense matrix) {
        return matrix.find(value -> !Double.isFinite(value)) < 0;
    }

    private static Dense unit(int size) {
        return Dense.generate(size, size, true, (row, column) -> row == column ? 1 : 0);
    }

    private static Dense upper(Dense matrix) {
        return Dense.generate(
                matrix.rows(),
                matrix.columns(),
                matrix.isWide(),
                (row, column) -> row <= column ? matrix.get(row, column) : 0);
    }

    /** Without what keeps its rows from being those of a lower triangle in some order, so that A itself is no factor. */
    private static Dense shuffledLower(Dense matrix) {
        int[] lengths = IntStream.range(0, matrix.rows())
                .map(row -> IntStream.range(0, matrix.columns())
                        .filter(column -> matrix.get(row, column) != 0)
                        .max()
                        .orElse(0))
                .toArray();
        List<Integer> order = IntStream.range(0, matrix.rows())
                .boxed()
                .sorted(Comparator.comparingInt(row -> lengths[row]))
                .toList();
        IntStream.range(0, order.size()).forEach(place -> lengths[order.get(place)] = place);
        return Dense.generate(
                matrix.rows(),
                matrix.columns(),
                matrix.isWide(),
                (row, column) -> column <= lengths[row] ? matrix.get(row, column) : 0);
    }
}
