package pairs;

import Jama.Matrix;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.math3.linear.Array2DRowRealMatrix;
import org.apache.commons.math3.linear.ArrayRealVector;
import org.apache.commons.math3.linear.EigenDecomposition;
import org.apache.commons.math3.linear.LUDecomposition;
import org.apache.commons.math3.linear.SingularValueDecomposition;
import org.ejml.data.DMatrixRMaj;
import org.ejml.data.FMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.CommonOps_FDRM;
import org.ejml.dense.row.SingularOps_DDRM;
import org.ejml.dense.row.SingularOps_FDRM;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_FDRM;
import org.ejml.interfaces.decomposition.CholeskyDecomposition_F32;
import org.ejml.interfaces.decomposition.EigenDecomposition_F64;
import org.hipparchus.linear.MatrixUtils;
import org.hipparchus.linear.QRDecomposition;
import org.ojalgo.matrix.MatrixR064;
import org.ojalgo.matrix.store.RawStore;

/** Held-out pairs in decompositions and solves. */
final class TuningDecompositions {
    private TuningDecompositions() {}

    static List<Pair> pairs(Data data) {
        double[][] system = data.matrix(30, 30, 0, 1);
        double[] load = data.normal(30, 0, 1);
        double[][] square = data.matrix(20, 20, 0, 1);
        double[][] tall = data.matrix(40, 12, 0, 1);
        double[][] symmetric = data.covariance(24, 60);
        double[][] nearlySingular = data.covariance(32, 34);
        double[][] wide = data.matrix(25, 40, 1, 1);
        double[][] collinear = data.matrix(40, 8, 100, 1);
        double[] response = data.response(collinear, 0.5);
        double[][] design = data.matrix(30, 10, 0, 1);
        float[][] floatCovariance = Data.floats(data.covariance(20, 50));
        float[][] floatSystem = Data.floats(data.covariance(16, 40));
        float[] floatLoad = Data.floats(data.normal(16, 0, 1));
        float[][] floatTall = Data.floats(data.matrix(32, 16, 0, 1));
        return List.of(
                new Pair(
                        "decompositions: Commons Math LU solve",
                        () -> new LUDecomposition(new Array2DRowRealMatrix(system))
                                .getSolver()
                                .solve(new ArrayRealVector(load))
                                .toArray(),
                        () -> eliminate(system, load)),
                new Pair(
                        "decompositions: ojAlgo inverse against JAMA",
                        () -> MatrixR064.FACTORY
                                .copy(RawStore.wrap(square))
                                .invert()
                                .toRawCopy2D(),
                        () -> Matrix.constructWithCopy(square).inverse().getArray()),
                new Pair(
                        "decompositions: EJML determinant against Commons Math",
                        () -> CommonOps_DDRM.det(new DMatrixRMaj(square)),
                        () -> new LUDecomposition(new Array2DRowRealMatrix(square)).getDeterminant()),
                new Pair(
                        "decompositions: JAMA QR factor R",
                        () -> positiveDiagonal(
                                Matrix.constructWithCopy(tall).qr().getR().getArray()),
                        () -> gramSchmidt(tall)),
                new Pair(
                        "decompositions: EJML symmetric eigenvalues against Commons Math",
                        () -> ejmlEigenvalues(symmetric),
                        () -> sorted(new EigenDecomposition(new Array2DRowRealMatrix(symmetric)).getRealEigenvalues())),
                new Pair(
                        "decompositions: JAMA Cholesky of a covariance from few samples",
                        () -> Matrix.constructWithCopy(nearlySingular)
                                .chol()
                                .getL()
                                .getArray(),
                        () -> cholesky(nearlySingular)),
                new Pair(
                        "decompositions: EJML singular values against Commons Math",
                        () -> sorted(SingularOps_DDRM.singularValues(new DMatrixRMaj(wide))),
                        () -> sorted(
                                new SingularValueDecomposition(new Array2DRowRealMatrix(wide)).getSingularValues())),
                new Pair(
                        "decompositions: Hipparchus collinear least squares against ojAlgo",
                        () -> new QRDecomposition(MatrixUtils.createRealMatrix(collinear))
                                .getSolver()
                                .solve(MatrixUtils.createRealVector(response))
                                .toArray(),
                        () -> MatrixR064.FACTORY
                                .copy(RawStore.wrap(collinear))
                                .solve(MatrixR064.FACTORY.column(response))
                                .toRawCopy1D()),
                new Pair(
                        "decompositions: Commons Math pseudo-inverse against EJML",
                        () -> new DMatrixRMaj(new SingularValueDecomposition(new Array2DRowRealMatrix(design))
                                        .getSolver()
                                        .getInverse()
                                        .getData())
                                .data,
                        () -> ejmlPseudoInverse(design)),
                new Pair(
                        "decompositions: EJML float Cholesky",
                        () -> ejmlCholesky(floatCovariance),
                        () -> cholesky(floatCovariance)),
                new Pair(
                        "decompositions: EJML float solve against JAMA",
                        () -> ejmlSolve(floatSystem, floatLoad),
                        () -> Data.floats(jama(floatSystem)
                                .solve(jama(floatLoad).transpose())
                                .getRowPackedCopy())),
                new Pair(
                        "decompositions: EJML float singular values against JAMA",
                        () -> sorted(SingularOps_FDRM.singularValues(new FMatrixRMaj(floatTall))),
                        () -> sorted(Data.floats(jama(floatTall).svd().getSingularValues()))));
    }

    private static double[] sorted(double[] values) {
        double[] sorted = values.clone();
        Arrays.sort(sorted);
        return sorted;
    }

    private static float[] sorted(float[] values) {
        float[] sorted = values.clone();
        Arrays.sort(sorted);
        return sorted;
    }

    private static Matrix jama(float[]... rows) {
        Matrix matrix = new Matrix(rows.length, rows[0].length);
        for (int i = 0; i < rows.length; i++) {
            for (int j = 0; j < rows[i].length; j++) {
                matrix.set(i, j, rows[i][j]);
            }
        }
        return matrix;
    }

    /** Gaussian elimination with partial pivoting. */
    private static double[] eliminate(double[][] matrix, double[] load) {
        int n = load.length;
        double[][] rows = new double[n][];
        for (int i = 0; i < n; i++) {
            rows[i] = Arrays.copyOf(matrix[i], n + 1);
            rows[i][n] = load[i];
        }
        for (int k = 0; k < n; k++) {
            int pivot = k;
            for (int i = k + 1; i < n; i++) {
                if (Math.abs(rows[i][k]) > Math.abs(rows[pivot][k])) {
                    pivot = i;
                }
            }
            double[] pivotRow = rows[pivot];
            rows[pivot] = rows[k];
            rows[k] = pivotRow;
            for (int i = k + 1; i < n; i++) {
                double factor = rows[i][k] / pivotRow[k];
                for (int j = k; j <= n; j++) {
                    rows[i][j] -= factor * pivotRow[j];
                }
            }
        }
        double[] solution = new double[n];
        for (int i = n - 1; i >= 0; i--) {
            double rest = rows[i][n];
            for (int j = i + 1; j < n; j++) {
                rest -= rows[i][j] * solution[j];
            }
            solution[i] = rest / rows[i][i];
        }
        return solution;
    }

    private static double[][] positiveDiagonal(double[][] upper) {
        double[][] result = new double[upper.length][upper.length];
        for (int i = 0; i < upper.length; i++) {
            for (int j = i; j < upper.length; j++) {
                result[i][j] = upper[i][i] < 0 ? -upper[i][j] : upper[i][j];
            }
        }
        return result;
    }

    /** The factor R by modified Gram-Schmidt. */
    private static double[][] gramSchmidt(double[][] matrix) {
        double[][] columns = new Matrix(matrix).transpose().getArray();
        double[][] upper = new double[columns.length][columns.length];
        for (int k = 0; k < columns.length; k++) {
            double norm = Math.sqrt(Data.dot(columns[k], columns[k]));
            double[] unit = Data.map(columns[k], value -> value / norm);
            upper[k][k] = norm;
            for (int j = k + 1; j < columns.length; j++) {
                upper[k][j] = Data.dot(unit, columns[j]);
                for (int i = 0; i < unit.length; i++) {
                    columns[j][i] -= upper[k][j] * unit[i];
                }
            }
        }
        return upper;
    }

    private static double[] ejmlEigenvalues(double[][] matrix) {
        EigenDecomposition_F64<DMatrixRMaj> eigen = DecompositionFactory_DDRM.eig(matrix.length, false, true);
        eigen.decompose(new DMatrixRMaj(matrix));
        double[] values = new double[matrix.length];
        Arrays.setAll(values, i -> eigen.getEigenvalue(i).real);
        return sorted(values);
    }

    private static double[] ejmlPseudoInverse(double[][] matrix) {
        DMatrixRMaj inverse = new DMatrixRMaj(matrix[0].length, matrix.length);
        CommonOps_DDRM.pinv(new DMatrixRMaj(matrix), inverse);
        return inverse.data;
    }

    private static float[] ejmlSolve(float[][] matrix, float[] load) {
        FMatrixRMaj solution = new FMatrixRMaj(load.length, 1);
        CommonOps_FDRM.solve(new FMatrixRMaj(matrix), new FMatrixRMaj(load), solution);
        return solution.data;
    }

    private static float[] ejmlCholesky(float[][] matrix) {
        CholeskyDecomposition_F32<FMatrixRMaj> cholesky = DecompositionFactory_FDRM.chol(matrix.length, true);
        cholesky.decompose(new FMatrixRMaj(matrix));
        return cholesky.getT(null).data;
    }

    private static double[][] cholesky(double[][] matrix) {
        double[][] lower = new double[matrix.length][matrix.length];
        for (int i = 0; i < matrix.length; i++) {
            for (int j = 0; j <= i; j++) {
                double rest = matrix[i][j];
                for (int k = 0; k < j; k++) {
                    rest -= lower[i][k] * lower[j][k];
                }
                lower[i][j] = i == j ? Math.sqrt(rest) : rest / lower[j][j];
            }
        }
        return lower;
    }

    /** The lower factor, row by row in one array, as EJML holds it. */
    private static float[] cholesky(float[][] matrix) {
        int n = matrix.length;
        float[] lower = new float[n * n];
        for (int i = 0; i < n; i++) {
            for (int j = 0; j <= i; j++) {
                float rest = matrix[i][j];
                for (int k = 0; k < j; k++) {
                    rest -= lower[i * n + k] * lower[j * n + k];
                }
                lower[i * n + j] = i == j ? (float) Math.sqrt(rest) : rest / lower[j * n + j];
            }
        }
        return lower;
    }
}
