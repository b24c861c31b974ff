package dev.gemmguard.matrix;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.MatrixFile;
import dev.gemmguard.tensor.internal.io.Npy;
import java.nio.file.Path;
import java.util.List;

/** An immutable dense matrix in row-major order, stored as float32 or float64. */
public interface Matrix {
    /** A float32 matrix with a copy of the values, row after row. */
    static Matrix of(int rows, int columns, float[] values) {
        return new DenseMatrix(Dense.wrap(rows, columns, values.clone()));
    }

    /** A float64 matrix with a copy of the values, row after row. */
    static Matrix of(int rows, int columns, double[] values) {
        return new DenseMatrix(Dense.wrap(rows, columns, values.clone()));
    }

    /**
     * Reads a {@code .npy}, {@code .npz}, {@code .safetensors}, Matrix Market or delimited text file. A vector becomes a
     * column.
     */
    static Matrix read(Path file) {
        return new DenseMatrix(MatrixFile.open(file, null).load().matrix());
    }

    /** Reads the named array of an {@code .npz} or {@code .safetensors} file. */
    static Matrix read(Path file, String name) {
        return new DenseMatrix(MatrixFile.open(file, name).load().matrix());
    }

    int rows();

    int columns();

    double get(int row, int column);

    /** A copy of the values, row after row, rounded to float32. */
    float[] toFloats();

    /** A copy of the values, row after row. */
    double[] toDoubles();

    /** Writes this matrix as a {@code .npy} file. */
    default void write(Path file) {
        Npy.write(file, DenseMatrix.valuesOf(this), List.of(rows(), columns()));
    }
}
