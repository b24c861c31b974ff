package dev.gemmguard.accuracy.internal.backward;

import dev.gemmguard.accuracy.internal.reference.Float64Product;
import dev.gemmguard.internal.Medians;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;
import org.apache.commons.numbers.core.Norm;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;
import org.ejml.dense.row.factory.LinearSolverFactory_DDRM;
import org.ejml.interfaces.decomposition.QRDecomposition;
import org.ejml.interfaces.linsol.LinearSolverDense;

/** What a solution of A x = b may leave as its residual, and whether a small residual says anything of it. */
final class Solutions {
    /** From this relative error on, not even a solution's leading bit is right. */
    private static final double NO_BIT = 0.5;

    private Solutions() {}

    /** A library may factorise the matrix or its transpose, so errors go with the rows' norms or the columns'. */
    static Dense normwise(Dense a, Dense x) {
        double[] ofRows = columnNorms(a.transposed());
        double[] ofColumns = columnNorms(a);
        double[] ofX = columnNorms(x);
        double[] weighted = columnNorms(
                Dense.generate(x.rows(), x.columns(), true, (row, column) -> ofColumns[row] * x.get(row, column)));
        return Dense.generate(
                a.rows(), x.columns(), true, (row, column) -> Math.hypot(ofRows[row] * ofX[column], weighted[column]));
    }

    /**
     * The same, but a large unknown counts only in the equations that a factorisation can carry its errors to. The others are
     * held to their own terms, or to a typical unknown.
     */
    static Dense byEquation(Dense a, Dense x) {
        Dense normwise = normwise(a, x);
        Dense magnitudes = x.map(true, Math::abs);
        Dense direct = widened(a, x, times(a, magnitudes));
        if (IntStream.range(0, direct.size()).noneMatch(at -> direct.at(at) < normwise.at(at))) {
            return normwise;
        }
        Dense[] ofMatrix = factors(a);
        Dense[] ofTranspose = factors(a.transposed());
        Dense one = times(ofMatrix[0], times(ofMatrix[1], magnitudes));
        Dense other = times(ofTranspose[1].transposed(), times(ofTranspose[0].transposed(), magnitudes));
        Dense reached = widened(a, x, combined(one, other, Math::max));
        return combined(normwise, reached, (whole, own) -> own < whole ? own : whole);
    }

    private static Dense widened(Dense a, Dense x, Dense terms) {
        double[] ofRows = columnNorms(a.transposed());
        double[] typical = IntStream.range(0, x.columns())
                .mapToDouble(
                        column -> Medians.of(Arrays.stream(x.column(column)).map(Math::abs)))
                .toArray();
        double growth = Math.sqrt(a.rows());
        return Dense.generate(
                terms.rows(),
                terms.columns(),
                true,
                (row, column) -> growth * (terms.get(row, column) + ofRows[row] * typical[column]));
    }

    private static Dense combined(Dense one, Dense other, DoubleBinaryOperator how) {
        return Dense.generate(
                one.rows(),
                one.columns(),
                true,
                (row, column) -> how.applyAsDouble(one.get(row, column), other.get(row, column)));
    }

    /** With the matrix's elements at their magnitudes. */
    private static Dense times(Dense matrix, Dense magnitudes) {
        return Dense.wrap(
                matrix.rows(), magnitudes.columns(), Float64Product.blocked(matrix.map(true, Math::abs), magnitudes));
    }

    /** Q and R, which fill in wherever any order of pivots does. */
    private static Dense[] factors(Dense matrix) {
        QRDecomposition<DMatrixRMaj> qr = DecompositionFactory_DDRM.qr(matrix.rows(), matrix.columns());
        // It reports a singular matrix, and has its factors all the same.
        qr.decompose(ejml(matrix));
        return new Dense[] {dense(qr.getQ(null, true)), dense(qr.getR(null, true))};
    }

    /** The residual is relative to the solution's own size, so a solution that is far off may have widened its own limits. */
    static Optional<String> doubt(Dense a, Dense x, Dense b) {
        LinearSolverDense<DMatrixRMaj> solver = LinearSolverFactory_DDRM.lu(a.rows());
        DMatrixRMaj exact = new DMatrixRMaj(x.rows(), x.columns());
        if (solver.setA(ejml(a))) {
            solver.solve(ejml(b), exact);
        }
        double[] errors = columnNorms(combined(x, dense(exact), (own, right) -> own - right));
        double[] sizes = columnNorms(dense(exact));
        return IntStream.range(0, errors.length)
                .filter(column -> !(errors[column] <= NO_BIT * sizes[column]))
                .mapToObj(
                        column -> "the residual is small, but the matrix is so near to singular that this says nothing:"
                                + (Double.isFinite(errors[column] / sizes[column])
                                        ? " the result's relative error is "
                                                + Text.factor(errors[column] / sizes[column])
                                        : " float64 finds no solution")
                                + ". Use a finer mode, or a matrix with a smaller condition number")
                .findFirst();
    }

    static DMatrixRMaj ejml(Dense matrix) {
        return DMatrixRMaj.wrap(matrix.rows(), matrix.columns(), matrix.toDoubles());
    }

    private static Dense dense(DMatrixRMaj matrix) {
        return Dense.wrap(matrix.numRows, matrix.numCols, Arrays.copyOf(matrix.data, matrix.getNumElements()));
    }

    static double[] columnNorms(Dense matrix) {
        return IntStream.range(0, matrix.columns())
                .mapToDouble(column -> Norm.L2.of(matrix.column(column)))
                .toArray();
    }
}
