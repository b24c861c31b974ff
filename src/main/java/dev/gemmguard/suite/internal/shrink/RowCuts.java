package dev.gemmguard.suite.internal.shrink;

import dev.gemmguard.suite.internal.search.Attempt;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Cuts a formula's inputs down to one row, and that row to some of its places. The first real input says how many rows and
 * places there are, and the other inputs follow it where they have as many.
 */
record RowCuts(List<Boolean> isWhole) {
    /** Where a result has no rows to go by, or a kernel threw, so many are tried. */
    private static final int MOST_ROWS = 32;

    private Size size(Attempt failure) {
        return Size.of(failure.inputs().get(Math.max(0, isWhole.indexOf(false))).sizes());
    }

    Stream<Simplification> of(Attempt failure) {
        Size size = size(failure);
        Optional<Integer> worstRow = failure.worst().flatMap(worst -> worst.row(size.rows()));
        Stream<Simplification> rows = Stream.concat(
                        worstRow.stream(),
                        IntStream.range(0, worstRow.isPresent() ? 0 : Math.min(MOST_ROWS, size.rows()))
                                .boxed())
                .filter(unused -> size.rows() > 1)
                .map(row -> new OneRow(this, row));
        double[] row = failure.inputs()
                .get(Math.max(0, isWhole.indexOf(false)))
                .values()
                .row(worstRow.orElse(0));
        int worstPlace = failure.worst()
                .filter(worst -> worst.values().columns() == size.columns())
                .map(worst -> worst.index() % size.columns())
                .orElse(-1);
        return Stream.concat(rows, KeptPlaces.choices(row, worstPlace).map(kept -> new SomePlaces(this, size, kept)));
    }

    private record OneRow(RowCuts cuts, int row) implements Simplification {
        @Override
        public List<Shaped> of(Attempt failure) {
            int rows = cuts.size(failure).rows();
            List<Shaped> cut = new ArrayList<>();
            for (Shaped input : failure.inputs()) {
                if (input.values().rows() == rows) {
                    List<Integer> sizes = Sizes.followedBy(
                            Collections.nCopies(input.sizes().size() - 1, 1),
                            input.values().columns());
                    cut.add(Shaped.of(sizes, input.values().selectRows(new int[] {row})));
                } else if (cuts.isWhole.get(cut.size()) && input.values().size() == rows) {
                    cut.add(Shaped.of(
                            Collections.nCopies(input.sizes().size(), 1),
                            input.values().pick(new int[] {row})));
                } else {
                    cut.add(input);
                }
            }
            return cut;
        }
    }

    private record SomePlaces(RowCuts cuts, Size size, List<Integer> kept) implements Simplification {
        @Override
        public List<Shaped> of(Attempt failure) {
            List<Shaped> cut = new ArrayList<>();
            for (Shaped input : failure.inputs()) {
                if (cuts.isWhole.get(cut.size()) && input.values().size() == size.rows()) {
                    cut.add(Shaped.of(input.sizes(), input.values().map(true, this::newPlace)));
                } else if (input.values().columns() == size.columns()
                        && !input.sizes().isEmpty()) {
                    List<Integer> sizes = Sizes.followedBy(Sizes.withoutLast(input.sizes(), 1), kept.size());
                    cut.add(Shaped.of(
                            sizes,
                            input.values()
                                    .selectColumns(kept.stream()
                                            .mapToInt(place -> place)
                                            .toArray())));
                } else {
                    cut.add(input);
                }
            }
            return cut;
        }

        /** A row's target follows its element. A larger number is a position, and stays. */
        private double newPlace(double place) {
            return place >= 0 && place < size.columns() ? Math.max(0, kept.indexOf((int) place)) : place;
        }
    }
}
