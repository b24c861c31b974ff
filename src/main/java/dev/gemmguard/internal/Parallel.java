package dev.gemmguard.internal;

import java.util.List;
import java.util.stream.IntStream;

/** Splits index ranges into chunks that depend on the work alone, so that no result depends on the thread count. */
public final class Parallel {
    private Parallel() {}

    /** Work on the indices from {@code from} up to but excluding {@code to}. */
    public interface Chunk<T> {
        T apply(int from, int to);
    }

    /** The results of all chunks, in order. */
    public static <T> List<T> map(int size, int chunkSize, Chunk<T> chunk) {
        return IntStream.range(0, ceilDiv(size, chunkSize))
                .parallel()
                .mapToObj(index -> chunk.apply(index * chunkSize, (int) Math.min(size, (index + 1L) * chunkSize)))
                .toList();
    }

    /** Work on one rectangle of a matrix. */
    public interface Tile {
        void compute(int row, int rows, int column, int columns);
    }

    public static void tiles(int m, int n, int height, int width, Tile tile) {
        int across = ceilDiv(n, width);
        IntStream.range(0, ceilDiv(m, height) * across).parallel().forEach(index -> {
            int row = index / across * height;
            int column = index % across * width;
            tile.compute(row, Math.min(height, m - row), column, Math.min(width, n - column));
        });
    }

    public static int ceilDiv(int dividend, int divisor) {
        return -Math.floorDiv(-dividend, divisor);
    }
}
