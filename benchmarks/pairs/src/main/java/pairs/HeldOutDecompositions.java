package pairs;

import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.RRQRDecomposition;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.factory.DecompositionFactory_FDRM;
import org.ejml.interfaces.decomposition.EigenDecomposition_F32;
import org.hipparchus.linear.CholeskyDecomposition;
import org.hipparchus.linear.MatrixUtils;
import org.ojalgo.matrix.MatrixR064;
import org.ojalgo.matrix.store.RawStore;

/** Held-out decompositions and solves. */
final class HeldOutDecompositions {
    private HeldOutDecompositions() {}

    static List<Pair> pairs(Data data) {
        double[][] square = data.matrix(30, 30, 0, 1);
        double[] load = data.normal(30, 0, 1);
        double[][] thinCovariance = data.covariance(30, 34);
        double[][] covariance = data.covariance(20, 80);
        double[][] tall = data.matrix(40, 10, 5, 1);
        double[] response = data.response(tall, 0.3);
        double[][] ratings = data.matrix(30, 18, 3, 1);
        float[][] floatCovariance = Data.floats(data.covariance(16, 64));
        float[][] floatTall = Data.floats(data.matrix(40, 8, 0, 1));
        float[][] floatTargets = Data.floats(data.matrix(40, 2, 0, 1));
        return List.of(
                new Pair(
                        "decompositions: EJML solve against Gaussian elimination",
                        () -> ejmlSolve(square, load),
                        () -> eliminate(square, load)),
                new Pair(
                        "decompositions: Hipparchus Cholesky solve of a covariance from few samples",
                        () -> new CholeskyDecomposition(MatrixUtils.createRealMatrix(thinCovariance))
                                .getSolver()
                                .solve(MatrixUtils.createRealVector(load))
                                .toArray(),
                        () -> eliminate(thinCovariance, load)),
                new Pair(
                        "decompositions: Commons Math matrix square root against JAMA",
                        () -> new EigenDecomposition(new Array2DRowRealMatrix(covariance))
                                .getSquareRoot()
                                .getData(),
                        () -> jamaSquareRoot(covariance)),
                new Pair(
                        "decompositions: Commons Math pivoted QR least squares against EJML",
                        () -> new RRQRDecomposition(new Array2DRowRealMatrix(tall))
                                .getSolver()
                                .solve(new ArrayRealVector(response))
                                .toArray(),
                        () -> ejmlSolve(tall, response)),
                new Pair(
                        "decompositions: JAMA rank-5 approximation against Hipparchus",
                        () -> jamaTruncation(ratings, 5),
                        () -> hipparchusTruncation(ratings, 5)),
                new Pair(
                        "decompositions: ojAlgo determinant against JAMA",
                        () -> MatrixR064.FACTORY.copy(RawStore.wrap(square)).getDeterminant(),
                        () -> new Jama.Matrix(square).det()),
                new Pair(
                        "decompositions: JAMA QR factor Q against Gram-Schmidt",
                        () -> jamaBasis(tall),
                        () -> gramSchmidt(tall)),
                new Pair(
                        "decompositions: EJML float inverse against Gauss-Jordan",
                        () -> ejmlInverse(floatCovariance),
                        () -> gaussJordan(floatCovariance)),
                new Pair(
                        "decompositions: EJML float symmetric eigenvalues against JAMA",
                        () -> ejmlEigenvalues(floatCovariance),
                        () -> Data.floats(
                                Arrays.stream(widen(floatCovariance).eig().getRealEigenvalues())
                                        .sorted()
                                        .toArray())),
                new Pair(
                        "decompositions: EJML float least squares against JAMA",
                        () -> ejmlSolve(floatTall, floatTargets),
                        () -> Data.floats(
                                widen(floatTall).solve(widen(floatTargets)).getRowPackedCopy())));
    }

    private static Jama.Matrix widen(float[][] matrix) {
        Jama.Matrix wide = new Jama.Matrix(matrix.length, matrix[0].length);
        for (int i = 0; i < matrix.length; i++) {
            for (int j = 0; j < matrix[i].length; j++) {
                wide.set(i, j, matrix[i][j]);
            }
        }
        return wide;
    }

    private static double[] ejmlSolve(double[][] matrix, double[] right) {
        DMatrixRMaj solution = new DMatrixRMaj(matrix[0].length, 1);
        CommonOps_DDRM.solve(new DMatrixRMaj(matrix), new DMatrixRMaj(right), solution);
        return solution.getData();
    }

    private static float[] ejmlSolve(float[][] matrix, float[][] right) {
        FMatrixRMaj solution = new FMatrixRMaj(matrix[0].length, right[0].length);
        CommonOps_FDRM.solve(new FMatrixRMaj(matrix), new FMatrixRMaj(right), solution);
        return solution.getData();
    }

    /** Gaussian elimination with partial pivoting. */
    private static double[] eliminate(double[][] matrix, double[] right) {
        int size = right.length;
        double[][] rows = new double[size][];
        for (int i = 0; i < size; i++) {
            rows[i] = Arrays.copyOf(matrix[i], size + 1);
            rows[i][size] = right[i];
        }
        for (int k = 0; k < size; k++) {
            int best = k;
            for (int i = k + 1; i < size; i++) {
                if (Math.abs(rows[i][k]) > Math.abs(rows[best][k])) {
                    best = i;
                }
            }
            double[] pivot = rows[best];
            rows[best] = rows[k];
            rows[k] = pivot;
            for (int i = k + 1; i < size; i++) {
                double factor = rows[i][k] / pivot[k];
                for (int j = k; j <= size; j++) {
                    rows[i][j] -= factor * pivot[j];
                }
            }
        }
        double[] solution = new double[size];
        for (int i = size - 1; i >= 0; i--) {
            double rest = rows[i][size];
            for (int j = i + 1; j < size; j++) {
                rest -= rows[i][j] * solution[j];
            }
            solution[i] = rest / rows[i][i];
        }
        return solution;
    }

    private static double[][] jamaSquareRoot(double[][] matrix) {
        Jama.EigenvalueDecomposition eigen = new Jama.Matrix(matrix).eig();
        Jama.Matrix roots = eigen.getD();
        for (int i = 0; i < matrix.length; i++) {
            roots.set(i, i, Math.sqrt(roots.get(i, i)));
        }
        return eigen.getV().times(roots).times(eigen.getV().transpose()).getArray();
    }

    private static double[][] jamaTruncation(double[][] matrix, int rank) {
        Jama.SingularValueDecomposition svd = new Jama.Matrix(matrix).svd();
        Jama.Matrix values = svd.getS();
        for (int i = rank; i < values.getRowDimension(); i++) {
            values.set(i, i, 0);
        }
        return svd.getU().times(values).times(svd.getV().transpose()).getArray();
    }

    private static double[][] hipparchusTruncation(double[][] matrix, int rank) {
        var svd = new org.hipparchus.linear.SingularValueDecomposition(MatrixUtils.createRealMatrix(matrix));
        double[] values = svd.getSingularValues();
        Arrays.fill(values, rank, values.length, 0);
        return svd.getU()
                .multiply(MatrixUtils.createRealDiagonalMatrix(values))
                .multiply(svd.getVT())
                .getData();
    }

    /** The columns of Q, as rows, signed so that the diagonal of R is positive. */
    private static double[][] jamaBasis(double[][] matrix) {
        Jama.QRDecomposition qr = new Jama.Matrix(matrix).qr();
        Jama.Matrix triangle = qr.getR();
        double[][] basis = qr.getQ().transpose().getArray();
        for (int k = 0; k < basis.length; k++) {
            if (triangle.get(k, k) < 0) {
                basis[k] = Data.map(basis[k], value -> -value);
            }
        }
        return basis;
    }

    /** The modified process, on the columns. */
    private static double[][] gramSchmidt(double[][] matrix) {
        double[][] basis = new double[matrix[0].length][];
        for (int k = 0; k < basis.length; k++) {
            double[] column = new double[matrix.length];
            for (int i = 0; i < column.length; i++) {
                column[i] = matrix[i][k];
            }
            for (int j = 0; j < k; j++) {
                double overlap = Data.dot(basis[j], column);
                for (int i = 0; i < column.length; i++) {
                    column[i] -= overlap * basis[j][i];
                }
            }
            double norm = Math.sqrt(Data.dot(column, column));
            basis[k] = Data.map(column, value -> value / norm);
        }
        return basis;
    }

    private static float[] ejmlInverse(float[][] matrix) {
        FMatrixRMaj inverse = new FMatrixRMaj(matrix);
        CommonOps_FDRM.invert(inverse);
        return inverse.getData();
    }

    /** Without pivoting, which a positive definite matrix does not need. */
    private static float[] gaussJordan(float[][] matrix) {
        int size = matrix.length;
        float[][] rows = new float[size][];
        for (int i = 0; i < size; i++) {
            rows[i] = Arrays.copyOf(matrix[i], 2 * size);
            rows[i][size + i] = 1;
        }
        for (int k = 0; k < size; k++) {
            float pivot = rows[k][k];
            for (int j = 0; j < 2 * size; j++) {
                rows[k][j] /= pivot;
            }
            for (int i = 0; i < size; i++) {
                if (i != k) {
                    float factor = rows[i][k];
                    for (int j = 0; j < 2 * size; j++) {
                        rows[i][j] -= factor * rows[k][j];
                    }
                }
            }
        }
        float[] inverse = new float[size * size];
        for (int i = 0; i < size; i++) {
            System.arraycopy(rows[i], size, inverse, i * size, size);
        }
        return inverse;
    }

    private static float[] ejmlEigenvalues(float[][] matrix) {
        EigenDecomposition_F32<FMatrixRMaj> eigen = DecompositionFactory_FDRM.eig(matrix.length, false, true);
        eigen.decompose(new FMatrixRMaj(matrix));
        float[] values = new float[matrix.length];
        for (int i = 0; i < values.length; i++) {
            values[i] = eigen.getEigenvalue(i).real;
        }
        Arrays.sort(values);
        return values;
    }
}
