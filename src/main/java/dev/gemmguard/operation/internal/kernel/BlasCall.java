package dev.gemmguard.operation.internal.kernel;

import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Unwritten;
import java.util.Arrays;

/** The arguments of C = alpha op(A) op(B) + beta C. A kernel changes the arrays in place. */
public record BlasCall(int m, int n, int k, double alpha, Operand a, Operand b, double beta, Operand c) {
    /** A matrix inside a larger array. */
    public static final class Operand {
        private final double[] values;
        private final int offset;
        private final int leading;
        private final boolean transposed;

        public Operand(double[] values, int offset, int leading, boolean transposed) {
            this.values = values;
            this.offset = offset;
            this.leading = leading;
            this.transposed = transposed;
        }

        public double[] values() {
            return values;
        }

        public int offset() {
            return offset;
        }

        public int leading() {
            return leading;
        }

        public boolean transposed() {
            return transposed;
        }

        /** Where an element of op(X) lies. */
        public int index(int row, int column, boolean rowMajor) {
            return offset + (rowMajor != transposed ? row * leading + column : column * leading + row);
        }

        Dense toMatrix(int rows, int columns) {
            return Dense.generate(rows, columns, true, (row, column) -> values[index(row, column, true)]);
        }
    }

    /** A plain row-major product into a result marked as unwritten. */
    public static BlasCall product(Dense a, Dense b) {
        Size size = Size.ofProduct(a, b);
        double[] c = new double[size.elements()];
        Arrays.fill(c, Double.longBitsToDouble(Unwritten.DOUBLE_BITS));
        int width = Math.max(1, size.columns());
        return new BlasCall(
                size.rows(),
                size.columns(),
                a.columns(),
                1,
                new Operand(a.toDoubles(), 0, Math.max(1, a.columns()), false),
                new Operand(b.toDoubles(), 0, width, false),
                0,
                new Operand(c, 0, width, false));
    }

    public static float[] toFloats(double[] values) {
        return Dense.wrap(1, values.length, values).toFloats();
    }
}
