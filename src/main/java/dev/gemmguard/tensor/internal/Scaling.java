package dev.gemmguard.tensor.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What turns codes into values: a code times its block's multiplier, less the block's offset.
 *
 * @param offsets each block's zero point, times its multiplier
 * @param groups each column's block, where that does not follow from its place; otherwise empty
 */
public record Scaling(Size block, Dense scales, Optional<Dense> offsets, double tensorScale, List<Integer> groups) {
    public static Scaling of(Size block, Dense scales) {
        return new Scaling(block, scales, Optional.empty(), 1, List.of());
    }

    public Scaling withZeros(Dense zeros) {
        return withOffsets(Dense.generate(
                scales.rows(),
                scales.columns(),
                true,
                (row, column) -> zeros.get(row, column) * multiplier(row * scales.columns() + column)));
    }

    public Scaling withOffsets(Dense others) {
        return new Scaling(block, scales, Optional.of(others), tensorScale, groups);
    }

    public Scaling withTensorScale(double scale) {
        return new Scaling(block, scales, offsets, scale, groups);
    }

    public Scaling withGroups(List<Integer> ofColumns) {
        return new Scaling(block, scales, offsets, tensorScale, ofColumns);
    }

    public int blockOf(int row, int column) {
        return row / block.rows() * scales.columns()
                + (groups.isEmpty() ? column / block.columns() : groups.get(column));
    }

    /** The tools multiply the two scales in float32. */
    public double multiplier(int index) {
        return tensorScale == 1 ? scales.at(index) : (float) (scales.at(index) * tensorScale);
    }

    public double offset(int index) {
        return offsets.isEmpty() ? 0 : offsets.get().at(index);
    }

    public double zero(int index) {
        return multiplier(index) == 0 ? 0 : offset(index) / multiplier(index);
    }

    /** Each block's zero point, in the grid of the scales. */
    public Dense zeros() {
        return Dense.generate(
                scales.rows(), scales.columns(), false, (row, column) -> zero(row * scales.columns() + column));
    }

    /** Where a scale lies in the layout of cuBLAS and CUTLASS, which has tiles of 128 by 4. */
    public static int swizzled(int row, int column, int columns) {
        return (row / 128 * Parallel.ceilDiv(columns, 4) + column / 4) * 512
                + row % 32 * 16
                + row % 128 / 32 * 4
                + column % 4;
    }

    public static int swizzledLength(int rows, int columns) {
        return Parallel.ceilDiv(rows, 128) * Parallel.ceilDiv(columns, 4) * 512;
    }

    /**
     * The block that gives a grid of scales: one that divides the size, or a power of two with a ragged edge.
     *
     * @param remedy how the user names a block
     */
    public static Size blockFor(Size size, Size grid, Optional<Size> named, String remedy) {
        List<Size> fitting = named.map(Stream::of)
                .orElseGet(() -> usualBlocks(size, grid))
                .filter(block -> gridOf(size, block).equals(grid))
                .toList();
        Size turned = new Size(/* rows= */ grid.columns(), /* columns= */ grid.rows());
        if (fitting.size() != 1) {
            throw new GemmGuardException(grid + " scales over " + size + " values "
                    + (!fitting.isEmpty()
                            ? "can be blocks of "
                                    + fitting.stream().map(Size::toString).collect(Collectors.joining(" or ")) + "; "
                                    + remedy
                            : named.map(block ->
                                            "are not blocks of " + block + ", which would need " + gridOf(size, block))
                                    .orElse("fit no usual block; "
                                            + (usualBlocks(size, turned)
                                                            .anyMatch(block -> gridOf(size, block)
                                                                    .equals(turned))
                                                    ? "transpose them"
                                                    : "check that they belong to this tensor")
                                            + ", or " + remedy)));
        }
        return fitting.get(0);
    }

    public static Size gridOf(Size size, Size block) {
        return new Size(Parallel.ceilDiv(size.rows(), block.rows()), Parallel.ceilDiv(size.columns(), block.columns()));
    }

    private static Stream<Size> usualBlocks(Size size, Size grid) {
        return lengths(size.rows(), grid.rows())
                .boxed()
                .flatMap(rows -> lengths(size.columns(), grid.columns()).mapToObj(columns -> new Size(rows, columns)));
    }

    private static IntStream lengths(int size, int count) {
        return count == 1
                ? IntStream.of(size)
                : IntStream.concat(
                                IntStream.of(size / count).filter(length -> length * count == size),
                                IntStream.range(0, 30).map(power -> 1 << power))
                        .distinct();
    }
}
