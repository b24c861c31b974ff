package dev.gemmguard.matrix;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Npy;
import java.nio.file.Path;
import java.util.List;

/** An immutable tensor of two dimensions in row-major order, stored as float32 or float64. */
public final class Matrix extends Handle<Dense> {
    Matrix(Dense values) {
        super(values);
    }

    /** A float32 matrix with a copy of the values, row after row. */
    public static Matrix of(int rows, int columns, float[] values) {
        return new Matrix(Dense.wrap(rows, columns, values.clone()));
    }

    /** A float64 matrix with a copy of the values, row after row. */
    public static Matrix of(int rows, int columns, double[] values) {
        return new Matrix(Dense.wrap(rows, columns, values.clone()));
    }

    /** Reads any file that the command line does. A vector becomes a column. */
    public static Matrix read(Path file) {
        return new Matrix(TensorFiles.open(file, null).load().matrix());
    }

    /** Reads the named array of an archive. */
    public static Matrix read(Path file, String name) {
        return new Matrix(TensorFiles.open(file, name).load().matrix());
    }

    public int rows() {
        return Handles.open(this).rows();
    }

    public int columns() {
        return Handles.open(this).columns();
    }

    public double get(int row, int column) {
        return Handles.open(this).get(row, column);
    }

    /** A copy of the values, row after row, rounded to float32. */
    public float[] toFloats() {
        return Handles.open(this).toFloats();
    }

    /** A copy of the values, row after row. */
    public double[] toDoubles() {
        return Handles.open(this).toDoubles();
    }

    /** Writes this matrix as a {@code .npy} file. */
    public void write(Path file) {
        Npy.write(file, Handles.open(this), List.of(rows(), columns()));
    }

    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
