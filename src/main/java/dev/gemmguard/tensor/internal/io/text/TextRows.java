package dev.gemmguard.tensor.internal.io.text;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;

/** Splits the lines of a delimited file into cells, after finding its delimiter and decimal mark. */
final class TextRows {
    private static final Pattern COMMENT = Pattern.compile("\"?(#(?!N/A|[A-Z/0]{3,6}[!?])|%|//).*");
    private static final Pattern DECIMAL_COMMA = Pattern.compile("[+-]?\\d*,\\d+([eE][+-]?\\d+)?");
    private static final Pattern THOUSANDS = Pattern.compile("[+-]?[1-9]\\d{0,2},\\d{3}");
    private static final Pattern SPACE = Pattern.compile("\\h+");

    /** The cells of one line. */
    record Row(int line, List<String> cells) {}

    private final Path file;
    private final List<String> lines;
    private final char delimiter;

    TextRows(Path file) {
        this.file = file;
        String text = Disk.read(file);
        if (text.indexOf('\0') >= 0) {
            throw new GemmGuardException(
                    file + ": a binary file, but not .npy, .npz, .safetensors or a file of torch.save");
        }
        // Trailing tabs may be empty cells, so lines are not stripped. DOS ends a file with control-Z.
        lines = text.replace('\u2212', '-')
                .replace("\u001a", "")
                .lines()
                .map(line -> isIgnored(line) ? "" : line)
                .toList();
        // The last line is data, whereas a title may hold any punctuation.
        String last = lines.stream()
                .filter(line -> line.chars().anyMatch(Character::isDigit))
                .reduce("", (earlier, later) -> later);
        delimiter = delimiterOf(last.strip());
    }

    private static boolean isIgnored(String line) {
        return line.matches("[\\h,;\"]*")
                || COMMENT.matcher(line.strip()).matches()
                || line.matches("(?i)\"?sep=.\"?[\\h,;]*");
    }

    private static char delimiterOf(String line) {
        for (char candidate : new char[] {';', '\t', '|'}) {
            if (line.indexOf(candidate) >= 0) {
                return candidate;
            }
        }
        boolean spacedDecimalCommas = line.matches(".*\\d,\\d+(?:[eE][+-]?\\d+)? +[+-]?\\d.*");
        return line.contains(",") && !spacedDecimalCommas ? ',' : ' ';
    }

    /** Hands over every line that holds anything, with decimal commas turned into points. */
    void forEach(Consumer<Row> action) {
        Row doubtful = null;
        boolean certain = false;
        for (int index = 0; index < lines.size(); index++) {
            if (lines.get(index).isEmpty()) {
                continue;
            }
            List<String> cells = new ArrayList<>(split(lines.get(index), index + 1));
            for (int column = 0; column < cells.size(); column++) {
                String cell = cells.get(column);
                if (cell.indexOf(',') >= 0 && DECIMAL_COMMA.matcher(cell).matches()) {
                    certain |= !THOUSANDS.matcher(cell).matches();
                    doubtful = doubtful == null ? new Row(index + 1, List.of(cell)) : doubtful;
                    cells.set(column, cell.replace(',', '.'));
                }
            }
            action.accept(new Row(index + 1, cells));
        }
        if (doubtful != null && !certain) {
            throw new GemmGuardException(
                    file + ":" + doubtful.line() + ": "
                            + Text.quote(doubtful.cells().get(0))
                            + " is ambiguous: the comma may mark decimals or thousands. Save the file with decimal points and no thousands separators");
        }
    }

    /** Whether the file reads as well as one column with decimal commas as it does as two columns. */
    boolean mayBeOneColumn() {
        List<String> data =
                lines.stream().filter(line -> line.matches("\\h*[+-]?\\d.*")).toList();
        return delimiter == ','
                && data.stream()
                        .allMatch(line -> DECIMAL_COMMA.matcher(line.strip()).matches())
                && data.stream().anyMatch(line -> line.matches(".*,(0\\d|\\d{5}).*"));
    }

    private List<String> split(String line, int number) {
        if (line.indexOf('"') < 0) {
            String[] cells = delimiter == ' '
                    ? SPACE.split(trim(line), -1)
                    : line.split(Pattern.quote(String.valueOf(delimiter)), -1);
            return Arrays.stream(cells).map(TextRows::trim).toList();
        }
        try (CSVParser parser = CSVParser.parse(
                delimiter == ' ' ? trim(line) : line,
                CSVFormat.DEFAULT
                        .builder()
                        .setDelimiter(delimiter)
                        .setIgnoreSurroundingSpaces(true)
                        .get())) {
            return parser.getRecords().get(0).stream().map(TextRows::trim).toList();
        } catch (IOException | UncheckedIOException e) {
            throw new GemmGuardException(
                    file + ":" + number + ": a quotation mark is not closed where its cell ends", e);
        }
    }

    private static String trim(String cell) {
        return cell.replace('\u00a0', ' ').strip();
    }
}
