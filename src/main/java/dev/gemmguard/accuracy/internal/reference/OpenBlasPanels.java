package dev.gemmguard.accuracy.internal.reference;

import java.nio.DoubleBuffer;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.bytedeco.javacpp.DoublePointer;

/** Panels in native memory. A closed one is used again, because fresh pages cost as much as the products on them. */
final class OpenBlasPanels implements Panel.Source {
    private final Map<Long, Queue<DoublePointer>> spare = new ConcurrentHashMap<>();

    @Override
    public Panel panel(int rows, int columns) {
        return new Native(rows, columns);
    }

    private Queue<DoublePointer> spare(long capacity) {
        return spare.computeIfAbsent(capacity, unused -> new ConcurrentLinkedQueue<>());
    }

    @Override
    public void close() {
        spare.values().forEach(same -> same.forEach(DoublePointer::close));
    }

    private final class Native implements Panel {
        private final int rows;
        private final int columns;
        private final DoublePointer memory;
        private final DoubleBuffer values;

        Native(int rows, int columns) {
            this.rows = rows;
            this.columns = columns;
            long capacity = Long.highestOneBit(2L * rows * columns - 1);
            memory = Objects.requireNonNullElseGet(spare(capacity).poll(), () -> new DoublePointer(capacity));
            values = memory.asBuffer();
        }

        @Override
        public void read(int row, double[] into) {
            values.get(row * columns, into, 0, columns);
        }

        @Override
        public void write(int row, double[] from) {
            values.put(row * columns, from, 0, columns);
        }

        @Override
        public Panel times(Panel right) {
            Native other = (Native) right;
            Native product = new Native(rows, other.columns);
            OpenBlasProduct.add(memory, other.memory, product.memory, rows, other.columns, columns, 0);
            return product;
        }

        @Override
        public void close() {
            spare(memory.capacity()).add(memory);
        }
    }
}
