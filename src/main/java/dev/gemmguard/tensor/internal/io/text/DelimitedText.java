package dev.gemmguard.tensor.internal.io.text;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** CSV, TSV and {@code savetxt} text: finds the block of numbers under any titles and headers, and beside any index. */
public final class DelimitedText {
    /** A number gone wrong, or a program's mark for a missing one. */
    private static final Pattern NO_LABEL =
            Pattern.compile("(?i)[+-]?[\\d.].*|n/?a|null|none|-?nan\\(.*|#n/a|#.{3,6}[!?]");

    private final Path file;
    private final Decimals decimals = new Decimals();
    private final DoubleStream.Builder values = DoubleStream.builder();
    private List<String> header = List.of();

    private int headerLine;
    private int countingLine;
    private boolean hasIndex;
    private boolean startsWithFloats;
    private int firstLine;
    private int columns;
    private int rows;

    private DelimitedText(Path file) {
        this.file = file;
    }

    public static Stored read(Path file) {
        TextRows text = new TextRows(file);
        if (text.mayBeOneColumn()) {
            throw new GemmGuardException(
                    file
                            + ": ambiguous: either two columns, or one with decimal commas. Save it with decimal points, or with semicolons between columns");
        }
        DelimitedText table = new DelimitedText(file);
        text.forEach(table::add);
        Stored whole = table.finish();
        if (table.countingLine == 0 || table.rows == 1) {
            return whole;
        }
        DelimitedText rest = new DelimitedText(file);
        text.forEach(row -> {
            if (row.line() > table.countingLine) {
                rest.add(row);
            }
        });
        rest.headerLine = table.countingLine;
        Stored headed = rest.finish();
        // It is pandas' default header if the next row is printed as floats. Other files' shapes may show otherwise.
        return table.columns > 1 && rest.startsWithFloats
                ? headed.read(headed.note(), Optional.of(whole))
                : whole.read(whole.note(), Optional.of(headed));
    }

    private Stored finish() {
        if (rows == 0) {
            throw new GemmGuardException(file + ": holds no row of numbers");
        }
        List<Integer> sizes = columns == 1 ? List.of(rows) : List.of(rows, columns);
        return decimals.finish(
                        file.toString(),
                        sizes,
                        Dense.wrap(rows, columns, values.build().toArray()))
                .read(
                        Optional.of(file + ": line " + headerLine + " was taken as a header")
                                .filter(unused -> headerLine > 0),
                        Optional.empty());
    }

    private void add(TextRows.Row row) {
        List<String> cells = row.cells();
        // Spreadsheets pad rows with delimiters.
        while (cells.size() > 1 && cells.get(cells.size() - 1).isEmpty()) {
            cells = cells.subList(0, cells.size() - 1);
        }
        if (rows == 0) {
            if (isHeading(cells)) {
                header = cells;
                headerLine = row.line();

                return;
            }
            hasIndex = cells.size() > 1 && (isLabel(cells.get(0)) || namesIndex(header, cells.size()));
            columns = cells.size() - (hasIndex ? 1 : 0);
            firstLine = row.line();
            countingLine = header.size() != cells.size() && counts(cells, 0) ? row.line() : 0;
            startsWithFloats = cells.stream().allMatch(cell -> cell.matches(".*[.eE].*"));
        }
        if (hasIndex
                && !namesIndex(header, cells.size())
                && Decimals.isNumber(cells.get(0))
                && cells.size() == columns + 1) {
            throw new GemmGuardException(
                    file + ":" + firstLine + ": column 1 is not a number here, but is one on line " + row.line());
        }
        int first = hasIndex ? 1 : 0;
        for (int column = first; column < cells.size(); column++) {
            String cell = cells.get(column);
            if (!Decimals.isNumber(cell)) {
                throw new GemmGuardException(file + ":" + row.line() + ": column " + (column + 1)
                        + (cell.isEmpty() ? " is empty" : ": " + Text.quote(cell) + " is not a number"));
            }
            values.add(decimals.parse(cell));
        }
        if (cells.size() - first != columns) {
            throw ragged(row.line(), cells.size() - first, firstLine, columns);
        }
        rows++;
    }

    private GemmGuardException ragged(int line, int found, int otherLine, int expected) {
        return new GemmGuardException(file + ":" + line + ": ragged: " + Text.count(found, "value") + " here, but "
                + expected + " on line " + otherLine);
    }

    /** A title or a header. A row of numbers with one bad cell is neither, or a typo would drop it silently. */
    private boolean isHeading(List<String> cells) {
        List<String> rest = cells.subList(1, cells.size());
        if (!rest.isEmpty() && namesIndex(cells, cells.size()) && (counts(rest, 0) || counts(rest, 1))) {
            return true;
        }
        long labels = cells.stream().filter(DelimitedText::isLabel).count();
        long numbers = cells.stream().filter(Decimals::isNumber).count();
        boolean labelledRow =
                labels == 1 && numbers > 0 && isLabel(cells.get(0)) && (numbers > 1 || header.size() == 2);
        return labels > 0 && !labelledRow && labels >= numbers;
    }

    private static boolean isLabel(String cell) {
        return !Decimals.isNumber(cell)
                && cell.chars().anyMatch(Character::isLetter)
                && !NO_LABEL.matcher(cell).matches();
    }

    private static boolean counts(List<String> cells, int from) {
        return IntStream.range(0, cells.size())
                .allMatch(index -> cells.get(index).equals(Integer.toString(from + index)));
    }

    /** Pandas and R leave the index column's name empty; pandas calls it "Unnamed: 0" once it has been read back. */
    private static boolean namesIndex(List<String> header, int cells) {
        return header.size() == cells && header.get(0).matches("(?i)|index|unnamed: 0");
    }
}
