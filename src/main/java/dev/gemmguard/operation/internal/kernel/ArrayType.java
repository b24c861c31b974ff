package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.Arrays;

/** What differs between kernels over {@code float[]} and over {@code double[]}. */
public interface ArrayType<T> {
    T copyOf(Dense matrix);

    T zeros(int length);

    /** The first index at which two arrays of one length differ, or -1. */
    int mismatch(T one, T other);

    T unwritten(int length);

    /** Whether the element is still exactly as {@link #unwritten} made it. */
    boolean isUntouched(T array, int index);

    Dense wrap(Size size, T array);

    double get(T array, int index);

    void set(T array, int index, double value);

    ArrayType<float[]> FLOATS = new ArrayType<>() {
        @Override
        public float[] copyOf(Dense matrix) {
            return matrix.toFloats();
        }

        @Override
        public int mismatch(float[] one, float[] other) {
            return Arrays.mismatch(one, other);
        }

        @Override
        public double get(float[] array, int index) {
            return array[index];
        }

        @Override
        public void set(float[] array, int index, double value) {
            array[index] = (float) value;
        }

        @Override
        public float[] zeros(int length) {
            return new float[length];
        }

        @Override
        public float[] unwritten(int length) {
            float[] array = zeros(length);
            Arrays.fill(array, Float.intBitsToFloat(Unwritten.FLOAT_BITS));
            return array;
        }

        @Override
        public boolean isUntouched(float[] array, int index) {
            return Float.floatToRawIntBits(array[index]) == Unwritten.FLOAT_BITS;
        }

        @Override
        public Dense wrap(Size size, float[] array) {
            return Dense.wrap(size.rows(), size.columns(), array);
        }
    };

    ArrayType<double[]> DOUBLES = new ArrayType<>() {
        @Override
        public double[] copyOf(Dense matrix) {
            return matrix.toDoubles();
        }

        @Override
        public int mismatch(double[] one, double[] other) {
            return Arrays.mismatch(one, other);
        }

        @Override
        public double get(double[] array, int index) {
            return array[index];
        }

        @Override
        public void set(double[] array, int index, double value) {
            array[index] = value;
        }

        @Override
        public double[] zeros(int length) {
            return new double[length];
        }

        @Override
        public double[] unwritten(int length) {
            double[] array = zeros(length);
            Arrays.fill(array, Double.longBitsToDouble(Unwritten.DOUBLE_BITS));
            return array;
        }

        @Override
        public boolean isUntouched(double[] array, int index) {
            return Double.doubleToRawLongBits(array[index]) == Unwritten.DOUBLE_BITS;
        }

        @Override
        public Dense wrap(Size size, double[] array) {
            return Dense.wrap(size.rows(), size.columns(), array);
        }
    };
}
