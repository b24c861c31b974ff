package dev.gemmguard.internal;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** Numbers and lists as text, the same in every locale. */
public final class Text {
    private Text() {}

    /** Three significant digits, as in {@code 2.10e-04}. */
    public static String sci(double value) {
        return value == 0 ? "0" : String.format(Locale.ROOT, "%.2e", value);
    }

    public static String fixed(double value, int decimals) {
        return String.format(Locale.ROOT, "%." + decimals + "f", value);
    }

    /** A factor, with fewer decimals the larger it is. */
    public static String factor(double value) {
        double size = Math.abs(value);
        return size >= 1e6 ? sci(value) : fixed(value, size >= 100 ? 0 : size >= 10 ? 1 : 2);
    }

    /** Whether a ratio of errors is worth printing. Garbage in float64 stays below 1e20, so a larger one is to an underflow or to zero. */
    public static boolean isCountable(double ratio) {
        return Math.abs(ratio) < 1e20;
    }

    /** So many times. */
    public static String times(double ratio) {
        return (isCountable(ratio) ? factor(ratio) : "countless") + " times";
    }

    public static String percent(double share) {
        return share >= 10 ? factor(share) + "x" : fixed(100 * share, 0) + "%";
    }

    public static String seconds(double seconds) {
        if (seconds >= 1) {
            return factor(seconds) + " s";
        }
        if (seconds >= 1e-3) {
            return factor(seconds * 1e3) + " ms";
        }
        return seconds >= 1e-6 ? factor(seconds * 1e6) + " us" : factor(seconds * 1e9) + " ns";
    }

    /** Rounds by exact arithmetic, because {@link Double#toString} differs between JDKs. */
    public static String digits(double value, int digits) {
        if (!Double.isFinite(value)) {
            return Double.toString(value);
        }
        BigDecimal rounded =
                new BigDecimal(value).round(new MathContext(digits)).stripTrailingZeros();
        return rounded.scale() < 0 && Math.abs(value) < 1e9
                ? rounded.toPlainString()
                : rounded.toString().replace('E', 'e');
    }

    public static String count(long count, String noun) {
        return count + " " + noun + (count == 1 ? "" : "s");
    }

    /** The set bits as ranges, as in {@code 0-15, 32}, cut short when there are many. */
    public static String ranges(BitSet set) {
        List<String> ranges = new ArrayList<>();
        int from = set.nextSetBit(0);
        while (from >= 0 && ranges.size() < 4) {
            int end = set.nextClearBit(from);
            ranges.add(end == from + 1 ? Integer.toString(from) : from + "-" + (end - 1));
            from = set.nextSetBit(end);
        }
        String listed = String.join(", ", ranges);
        return from < 0 ? listed : listed + " ... " + (set.length() - 1) + " (" + set.cardinality() + " in all)";
    }

    /** A piece of someone's file, quoted, short and printable. */
    public static String quote(String text) {
        String shown = text.length() > 60 ? text.substring(0, 60) + "..." : text;
        return "'" + shown.replaceAll("\\p{Cntrl}", "?") + "'";
    }

    /** One word for a POSIX shell. */
    public static String shellWord(String word) {
        return word.matches("[\\w./:=,@+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    /** Columns padded to one width each; those listed in {@code rightAligned} hold numbers. */
    public static String table(List<List<String>> rows, Set<Integer> rightAligned) {
        int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
        for (List<String> row : rows) {
            for (int column = 0; column < row.size(); column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        StringBuilder table = new StringBuilder();
        for (List<String> row : rows) {
            StringBuilder line = new StringBuilder();
            for (int column = 0; column < row.size(); column++) {
                String cell = row.get(column);
                String padding = " ".repeat(widths[column] - cell.length());
                line.append(rightAligned.contains(column) ? padding + cell : cell + padding)
                        .append("  ");
            }
            table.append(line.toString().stripTrailing()).append('\n');
        }
        return table.toString();
    }

    public static String bytes(long bytes) {
        return bytes >= 1 << 20
                ? factor(bytes / 0x1p20) + " MiB"
                : bytes >= 1 << 10 ? factor(bytes / 0x1p10) + " KiB" : bytes + " B";
    }
}
