package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Scaling;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.List;
import java.util.Optional;

/** The multipliers of one operand, from a tensor of their own. */
public record FileScales(String option, Optional<MatrixFile> file, Optional<Size> block) {
    public static final List<FileScales> NONE = List.of(
            new FileScales("a", Optional.empty(), Optional.empty()),
            new FileScales("b", Optional.empty(), Optional.empty()));

    /** A vector has one scale for each row or each column: where it could be either, for each line along k. */
    Dense apply(Dense codes, String label, boolean linesAreRows) {
        if (file.isEmpty()) {
            return codes;
        }
        if (codes instanceof Scaled) {
            throw new GemmGuardException(
                    label + " already has its scales applied; leave --" + option + "-scale out, or name the raw array");
        }
        Stored stored = file.get().load();
        Dense given = stored.values();
        int bad = given.find(scale -> !Double.isFinite(scale));
        if (bad >= 0 || stored.kind() != Stored.Kind.REAL) {
            throw new GemmGuardException(stored.label() + ": scales must be finite real numbers"
                    + (bad < 0 ? "" : ", and number " + bad + " is " + given.at(bad)));
        }
        Size size = Size.of(codes);
        Optional<Size> grid = block.map(known -> Scaling.gridOf(size, known));
        boolean isRow = grid.map(known -> known.rows() == 1)
                .orElse(given.size() == size.columns() && (!linesAreRows || given.size() != size.rows()));
        Dense scales =
                !stored.isVector() ? given : isRow ? given.reshaped(1, given.size()) : given.reshaped(given.size(), 1);
        try {
            return Scaled.ofNumbers(
                    codes,
                    Scaling.of(
                            Scaling.blockFor(
                                    size, Size.of(scales), block, "name the block with --" + option + "-block RxC"),
                            scales),
                    label);
        } catch (GemmGuardException e) {
            throw new GemmGuardException(stored.label() + ": " + e.getMessage(), e);
        }
    }
}
