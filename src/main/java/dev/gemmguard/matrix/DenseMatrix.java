package dev.gemmguard.matrix;

import dev.gemmguard.tensor.internal.Dense;

/** The matrices that {@link Matrix}'s factories and the adapters return. */
final class DenseMatrix extends Dense implements Matrix {
    DenseMatrix(Dense values) {
        super(values);
    }

    static Dense valuesOf(Matrix matrix) {
        return matrix instanceof Dense dense ? dense : Dense.wrap(matrix.rows(), matrix.columns(), matrix.toDoubles());
    }
}
