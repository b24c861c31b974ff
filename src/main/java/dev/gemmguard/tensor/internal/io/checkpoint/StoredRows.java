package dev.gemmguard.tensor.internal.io.checkpoint;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A tensor in a checkpoint, as rows that are read each time they are needed. A vector is one row.
 *
 * @param type how it is stored, such as {@code BF16} or {@code Q4_K}
 * @param isReadWhole whether some rows cost as much as all of them
 */
public record StoredRows(String label, Size size, String type, boolean isReadWhole, Reader reader) {
    /** The rows that one thread reads and transposes at a time. */
    private static final int BAND = 64;

    public interface Reader {
        Dense read(int from, int count);
    }

    static Size sizeOf(String label, List<BigInteger> shape) {
        BigInteger columns = shape.isEmpty() ? BigInteger.ONE : shape.get(shape.size() - 1);
        BigInteger rows =
                shape.stream().limit(Math.max(0, shape.size() - 1)).reduce(BigInteger.ONE, BigInteger::multiply);
        return new Size(
                MatrixFile.checkedSizes(label, List.of(rows)).get(0),
                MatrixFile.checkedSizes(label, List.of(columns)).get(0));
    }

    static StoredRows ofPlain(Path file, String label, Size size, ElementType type, long start) {
        return new StoredRows(
                label,
                size,
                type.name(),
                false,
                (from, count) -> MatrixFile.guarded(file, () -> {
                    try (FileChannel data = FileChannel.open(file)) {
                        data.position(start + (long) from * size.columns() * type.bytes());
                        return type.read(data, ByteOrder.LITTLE_ENDIAN, count, size.columns());
                    }
                }));
    }

    public StoredRows part(int first, int count) {
        return new StoredRows(
                label,
                new Size(count, size.columns()),
                type,
                isReadWhole,
                (from, some) -> reader.read(first + from, some));
    }

    /** Parts of at most so many elements, as far as parts can be read alone. */
    public List<StoredRows> parts(int mostElements) {
        int height = isReadWhole ? size.rows() : Math.max(1, mostElements / size.columns());
        return IntStream.range(0, Parallel.ceilDiv(size.rows(), height))
                .mapToObj(part -> part(part * height, Math.min(height, size.rows() - part * height)))
                .toList();
    }

    /** In float32, as the next two are. */
    public Dense values() {
        return Dense.wrap(
                size.rows(), size.columns(), reader.read(0, size.rows()).toFloats());
    }

    public Dense rows(int[] chosen) {
        if (isReadWhole) {
            return values().selectRows(chosen);
        }
        List<Dense> rows =
                IntStream.of(chosen).mapToObj(row -> reader.read(row, 1)).toList();
        return Dense.generate(
                chosen.length,
                size.columns(),
                false,
                (row, column) -> rows.get(row).at(column));
    }

    public Dense transposed() {
        if (isReadWhole) {
            return values().transposed();
        }
        float[] turned = new float[size.elements()];
        Parallel.tiles(
                size.rows(),
                1,
                BAND,
                1,
                (first, count, unusedColumn, unusedColumns) -> turn(reader.read(first, count), first, turned));
        return Dense.wrap(size.columns(), size.rows(), turned);
    }

    /** Through a small square, because rows whose length is a power of two all compete for the same lines of the cache. */
    private void turn(Dense band, int firstRow, float[] into) {
        float[] square = new float[BAND * BAND];
        for (int firstColumn = 0; firstColumn < band.columns(); firstColumn += BAND) {
            int width = Math.min(BAND, band.columns() - firstColumn);
            for (int row = 0; row < band.rows(); row++) {
                int start = row * band.columns() + firstColumn;
                for (int column = 0; column < width; column++) {
                    square[column * BAND + row] = (float) band.at(start + column);
                }
            }
            for (int column = 0; column < width; column++) {
                System.arraycopy(
                        square, column * BAND, into, (firstColumn + column) * size.rows() + firstRow, band.rows());
            }
        }
    }
}
