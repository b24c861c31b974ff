package dev.gemmguard.tensor.internal.io.text;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.BufferedReader;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Matrix Market text: coordinate or array; real, integer or pattern; general, symmetric or skew-symmetric. */
public final class MatrixMarket {
    private final Path file;
    private final BufferedReader reader;
    private final Decimals decimals = new Decimals();
    private int line = 1;
    private final boolean coordinate;
    private final boolean pattern;
    /** What an element is multiplied by to give its mirror image; 0 if there is none. */
    private final int mirror;

    private final int rows;
    private final int columns;
    private final long entries;

    public static boolean recognises(Path file) throws IOException {
        try (BufferedReader reader = Disk.reader(file)) {
            char[] start = new char[32];
            return new String(start, 0, Math.max(0, reader.read(start)))
                    .strip()
                    .toLowerCase(Locale.ROOT)
                    .startsWith("%%matrixmarket");
        }
    }

    public static MatrixFile open(Path file) throws IOException {
        try (BufferedReader reader = Disk.reader(file)) {
            MatrixMarket header = new MatrixMarket(file, reader);
            return MatrixFile.of(
                    file,
                    file.toString(),
                    12L * header.rows * header.columns,
                    new Size(header.rows, header.columns),
                    () -> {
                        try (BufferedReader again = Disk.reader(file)) {
                            return new MatrixMarket(file, again).read();
                        }
                    });
        }
    }

    private MatrixMarket(Path file, BufferedReader reader) throws IOException {
        this.file = file;
        this.reader = reader;
        String first = reader.readLine();
        for (; first != null && first.isBlank(); line++) {
            first = reader.readLine();
        }
        String banner = Objects.requireNonNullElse(first, "")
                .strip()
                .toLowerCase(Locale.ROOT)
                .replaceAll("\\s+", " ");
        if (!banner.matches(
                "%%matrixmarket matrix (coordinate (real|double|(unsigned-)?integer|pattern)|array (real|double|(unsigned-)?integer)) (general|symmetric|skew-symmetric)")) {
            throw error(
                    "expected '%%MatrixMarket matrix coordinate|array real|integer|pattern general|symmetric|skew-symmetric', but found "
                            + Text.quote(banner));
        }
        coordinate = banner.contains("coordinate");
        pattern = banner.contains("pattern");
        mirror = banner.contains("skew") ? -1 : banner.contains("symmetric") ? 1 : 0;
        String[] sizeLine = next(coordinate ? 3 : 2, "the sizes");
        List<Integer> sizes = MatrixFile.checkedSizes(
                file + ":" + line,
                List.of(BigInteger.valueOf(whole(sizeLine[0])), BigInteger.valueOf(whole(sizeLine[1]))));
        rows = sizes.get(0);
        columns = sizes.get(1);
        if (mirror != 0 && rows != columns) {
            throw error("a symmetric matrix must be square, not " + rows + "x" + columns);
        }
        entries = coordinate
                ? whole(sizeLine[2])
                : mirror == 0 ? (long) rows * columns : (long) rows * (rows + mirror) / 2;
        if (entries > Files.size(file) / 2) {
            throw error("truncated: the header claims " + entries + " entries, more than " + Files.size(file)
                    + " bytes can hold");
        }
    }

    private Stored read() throws IOException {
        double[] values = new double[rows * columns];
        int row = mirror < 0 ? 1 : 0;
        int column = 0;
        for (long entry = 1; entry <= entries; entry++) {
            String[] fields = next(!coordinate ? 1 : pattern ? 2 : 3, "entry " + entry + " of " + entries);
            if (coordinate) {
                row = index(fields[0], rows, "row");
                column = index(fields[1], columns, "column");
            }
            double value = pattern ? 1 : number(fields[fields.length - 1]);
            // Repeated coordinates add up, as in SciPy.
            values[row * columns + column] += value;
            if (mirror != 0 && row != column) {
                values[column * columns + row] += mirror * value;
            }
            if (!coordinate && ++row == rows) {
                column++;
                row = mirror == 0 ? 0 : mirror < 0 ? column + 1 : column;
            }
        }
        if (nextLine() != null) {
            throw error("more entries than the " + entries + " that the header claims");
        }
        return decimals.finish(file.toString(), List.of(rows, columns), Dense.wrap(rows, columns, values));
    }

    private @Nullable String nextLine() throws IOException {
        for (String text = reader.readLine(); text != null; text = reader.readLine()) {
            line++;
            if (!text.isBlank() && !text.strip().startsWith("%")) {
                return text.strip();
            }
        }
        return null;
    }

    private String[] next(int count, String wanted) throws IOException {
        String text = nextLine();
        if (text == null) {
            throw error("truncated: the file ends before " + wanted);
        }
        String[] fields = text.split("\\s+", -1);
        if (fields.length != count) {
            throw error(
                    "expected " + Text.count(count, "number") + " for " + wanted + ", but found " + Text.quote(text));
        }
        return fields;
    }

    private long whole(String token) {
        if (!token.matches("\\d{1,18}")) {
            throw error(Text.quote(token) + " is not a whole number");
        }
        return Long.parseLong(token);
    }

    private int index(String token, int size, String kind) {
        long index = whole(token);
        if (index < 1 || index > size) {
            throw error(kind + " " + index + " is outside 1 to " + size);
        }
        return (int) index - 1;
    }

    private double number(String token) {
        if (!Decimals.isNumber(token)) {
            throw error(Text.quote(token) + " is not a number");
        }
        return decimals.parse(token);
    }

    private GemmGuardException error(String cause) {
        return new GemmGuardException(file + ":" + line + ": " + cause);
    }
}
