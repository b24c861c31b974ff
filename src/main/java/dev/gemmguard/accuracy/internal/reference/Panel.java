package dev.gemmguard.accuracy.internal.reference;

import dev.gemmguard.tensor.internal.Dense;

/**
 * A float64 matrix that stays in the memory where its {@link Multiplier} works, so that a chain of products copies nothing in
 * between. Copying through the heap instead costs a large attention's reference a quarter more processor time.
 */
public interface Panel extends AutoCloseable {
    void read(int row, double[] into);

    /** Different rows may be written at once. */
    void write(int row, double[] values);

    /** The other panel must come from the same source. */
    Panel times(Panel right);

    @Override
    void close();

    /** Makes panels, whose rows hold anything until they are written. They must be closed before it is. */
    interface Source extends AutoCloseable {
        Source HEAP = (rows, columns) -> new OnHeap(rows, columns, new double[rows * columns]);

        Panel panel(int rows, int columns);

        @Override
        default void close() {}
    }

    /** A panel for Java's own products. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record OnHeap(int rows, int columns, double[] values) implements Panel {
        @Override
        public void read(int row, double[] into) {
            System.arraycopy(values, row * columns, into, 0, columns);
        }

        @Override
        public void write(int row, double[] from) {
            System.arraycopy(from, 0, values, row * columns, columns);
        }

        @Override
        public Panel times(Panel right) {
            OnHeap other = (OnHeap) right;
            return new OnHeap(
                    rows,
                    other.columns,
                    Float64Product.blocked(
                            Dense.wrap(rows, columns, values), Dense.wrap(other.rows, other.columns, other.values)));
        }

        @Override
        public void close() {}
    }
}
