package dev.gemmguard.tensor.internal.io.array;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.ReadableByteChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** NumPy's {@code .npy} format, versions 1 to 3. */
public final class Npy {
    public static final String MAGIC = "\u0093NUMPY";
    private static final int LONGEST_HEADER = 1 << 16;

    private Npy() {}

    /** A checked header. */
    record Header(String label, ElementType type, ByteOrder order, boolean fortran, List<Integer> sizes) {
        long heapBytes() {
            return type.heapBytes(MatrixFile.asMatrix(sizes).elements()) * (fortran ? 2 : 1);
        }

        Stored read(ReadableByteChannel in) throws IOException {
            Size size = MatrixFile.asMatrix(sizes);
            Dense values = type.read(in, order, size.rows(), size.columns());
            return Stored.exact(
                    label,
                    sizes,
                    !fortran
                            ? values
                            : Dense.generate(
                                    values.rows(),
                                    values.columns(),
                                    values.isWide(),
                                    (row, column) -> type.components() == 2
                                            ? values.get(fortranIndex(row), column)
                                            : values.at(fortranIndex(row * size.columns() + column))),
                    type);
        }

        private int fortranIndex(int rowMajorIndex) {
            int rest = rowMajorIndex;
            int index = 0;
            for (int axis = sizes.size() - 1; axis >= 0; axis--) {
                index = index * sizes.get(axis) + rest % sizes.get(axis);
                rest /= sizes.get(axis);
            }
            return index;
        }
    }

    public static MatrixFile open(Path file, @Nullable String declared) throws IOException {
        try (FileChannel in = FileChannel.open(file)) {
            Header checked = header(in, in.size(), file.toString(), declared);
            return MatrixFile.of(
                    file, checked.label(), checked.heapBytes(), MatrixFile.asMatrix(checked.sizes()), () -> {
                        try (FileChannel again = FileChannel.open(file)) {
                            return header(again, again.size(), file.toString(), declared)
                                    .read(again);
                        }
                    });
        }
    }

    static Header header(ReadableByteChannel in, long length, String label, @Nullable String declared)
            throws IOException {
        byte[] start = ElementType.fill(in, ByteBuffer.allocate(8)).array();
        if (!new String(start, StandardCharsets.ISO_8859_1).startsWith(MAGIC)) {
            throw new GemmGuardException(label + ": not a .npy file: it does not start with NumPy's signature");
        }
        if (start[6] < 1 || start[6] > 3) {
            throw new GemmGuardException(label + ": .npy version " + start[6] + " is not one of 1, 2 and 3");
        }
        ByteBuffer field =
                ElementType.fill(in, ByteBuffer.allocate(start[6] == 1 ? 2 : 4).order(ByteOrder.LITTLE_ENDIAN));
        long headerLength =
                start[6] == 1 ? Short.toUnsignedInt(field.getShort()) : Integer.toUnsignedLong(field.getInt());
        long left = length - 8 - field.capacity() - headerLength;
        if (headerLength > LONGEST_HEADER || left < 0) {
            throw new GemmGuardException(
                    label + ": truncated or damaged: it claims a header of " + headerLength + " bytes");
        }
        Header header = parse(
                new String(
                        ElementType.fill(in, ByteBuffer.allocate((int) headerLength))
                                .array(),
                        UTF_8),
                label,
                declared);
        long needed = (long) MatrixFile.asMatrix(header.sizes()).elements()
                * header.type().bytes();
        if (needed != left) {
            throw new GemmGuardException(label + (needed > left ? ": truncated" : ": more data than one array")
                    + ": the shape " + header.sizes() + " takes " + needed + " bytes, but the file holds " + left);
        }
        return header;
    }

    private static Header parse(String text, String label, @Nullable String declared) {
        String description = field(text, "descr", "['\"]([^'\"]*)['\"]|\\[", label);
        if (description.matches(".?O\\d*")) {
            throw new GemmGuardException(
                    label + ": an object array, which holds pickled Python objects; save it with a numeric dtype");
        }
        Optional<ElementType> type = type(description.replaceFirst("^[<>|=]", ""), label, declared);
        if (type.isEmpty()) {
            throw new GemmGuardException(
                    label + ": the dtype " + (description.isEmpty() ? "is structured" : "is " + Text.quote(description))
                            + "; save it as float16, float32, float64, a complex or an integer type");
        }
        String shape = field(text, "shape", "\\(([^)]{0,400})\\)", label).replaceAll("[\\sL]", "");
        if (!shape.matches("(\\d+(,\\d+)*,?)?")) {
            throw new GemmGuardException(
                    label + ": the header's shape " + Text.quote(shape) + " is not a list of sizes");
        }
        List<BigInteger> sizes = Arrays.stream(shape.split(",", -1))
                .filter(size -> !size.isEmpty())
                .map(BigInteger::new)
                .toList();
        return new Header(
                label,
                type.get(),
                description.startsWith(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN,
                field(text, "fortran_order", "(True|False)", label).equals("True"),
                sizes.contains(BigInteger.ZERO) && sizes.stream().allMatch(size -> size.bitLength() < Short.SIZE)
                        ? sizes.stream().map(BigInteger::intValue).toList()
                        : MatrixFile.checkedSizes(label, sizes));
    }

    /** NumPy stores ml_dtypes' bfloat16 as two raw bytes, its E5M2 as a float of one byte, and its other FP8 types as one raw byte. */
    private static Optional<ElementType> type(String code, String label, @Nullable String declared) {
        if (declared != null) {
            ElementType type = ElementType.declared(declared);
            if (!code.matches("[Vui]" + type.bytes()) && !(code.equals("f1") && type.bytes() == 1)) {
                throw new GemmGuardException(
                        label + ": the dtype " + Text.quote(code) + " is not the raw bytes of " + declared);
            }
            return Optional.of(type);
        }
        return switch (code) {
            case "V1" ->
                throw new GemmGuardException(
                        label + ": the file does not say which one-byte type it holds; name it, as in " + label
                                + ":e4m3 (or e5m2, e4m3fnuz, e5m2fnuz)");
            case "V2" -> Optional.of(ElementType.BF16);
            case "f1" -> Optional.of(ElementType.F8_E5M2);
            case "b1" -> Optional.of(ElementType.BOOL);
            default ->
                !code.matches("[fiuc](1|2|4|8|16)")
                        ? Optional.empty()
                        : ElementType.named(code.substring(0, 1).toUpperCase(Locale.ROOT)
                                + 8 * Integer.parseInt(code.substring(1)));
        };
    }

    private static String field(String header, String key, String value, String label) {
        Matcher found = Pattern.compile("['\"]" + key + "['\"]\\s*:\\s*(?:" + value + ")")
                .matcher(header);
        if (!found.find()) {
            throw new GemmGuardException(label + ": the header is damaged: it has no valid '" + key + "'");
        }
        return Objects.requireNonNullElse(found.group(1), "");
    }

    public static void write(Path file, Dense values, List<Integer> sizes) {
        String shape = sizes.stream().map(size -> size + ",").collect(Collectors.joining(" "));
        String fields =
                "{'descr': '<f" + (values.isWide() ? 8 : 4) + "', 'fortran_order': False, 'shape': (" + shape + "), }";
        // The format aligns the data to 64 bytes.
        String header = fields + " ".repeat(63 - (10 + fields.length()) % 64) + "\n";
        Disk.write(file, out -> {
            out.write((MAGIC + "\1\0" + (char) (header.length() % 256) + (char) (header.length() / 256) + header)
                    .getBytes(StandardCharsets.ISO_8859_1));
            writeValues(out, values);
        });
    }

    static void writeValues(OutputStream out, Dense values) throws IOException {
        ByteBuffer buffer =
                ByteBuffer.allocate(8 * Math.min(1 << 13, values.size())).order(ByteOrder.LITTLE_ENDIAN);
        for (int index = 0; index < values.size(); index++) {
            if (!buffer.hasRemaining()) {
                out.write(buffer.array());
                buffer.clear();
            }
            if (values.isWide()) {
                buffer.putDouble(values.at(index));
            } else {
                buffer.putFloat((float) values.at(index));
            }
        }
        out.write(buffer.array(), 0, buffer.position());
    }
}
