package dev.gemmguard.tensor.internal.io.stored;

import dev.gemmguard.internal.Names;
import dev.gemmguard.precision.internal.FloatFormat;
import dev.gemmguard.precision.internal.Halves;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Packing;
import dev.gemmguard.tensor.internal.Sizes;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ReadableByteChannel;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The binary element types that can be read. */
public enum ElementType {
    F64(8),
    F32(4),
    F16(2),
    BF16(2),
    I64(8),
    I32(4),
    I16(2),
    I8(1),
    U64(8),
    U32(4),
    U16(2),
    U8(1),
    BOOL(1),
    C64(8),
    C128(16),
    F8_E4M3(1),
    F8_E5M2(1),
    F8_E4M3FNUZ(1),
    F8_E5M2FNUZ(1),
    F8_E8M0(1);

    private static final int CHUNK = 1 << 18;
    private final int bytes;

    ElementType(int bytes) {
        this.bytes = bytes;
    }

    public int bytes() {
        return bytes;
    }

    /** Whether float32 cannot hold every value. */
    boolean isWide() {
        return bytes >= 4 && this != F32 && this != C64;
    }

    /** The format of a type that holds real numbers. */
    public Optional<FloatFormat> format() {
        String spelt = name().replace("F8_", "").replaceFirst("^F(?=\\d)", "FP");
        return Stream.of(FloatFormat.values())
                .filter(format -> format.name().equals(spelt))
                .findFirst();
    }

    public boolean isWhole() {
        return this == BOOL || name().startsWith("I") || name().startsWith("U");
    }

    Stored.Kind kind() {
        return this == C64 || this == C128
                ? Stored.Kind.COMPLEX
                : this == BOOL ? Stored.Kind.BOOLEAN : Stored.Kind.REAL;
    }

    /** The real numbers in one element. */
    public int components() {
        return kind() == Stored.Kind.COMPLEX ? 2 : 1;
    }

    public long heapBytes(long elements) {
        return elements * components() * (isWide() ? 8 : 4);
    }

    /** A type that raw bytes can be declared to hold, by the name of its format. */
    public static ElementType declared(String format) {
        return Names.find(
                "type",
                format.replaceFirst("(?i)^float8_|^fp8-", "")
                        .replaceFirst("(?i)fn$", "")
                        .replaceFirst("(?i)^bfloat16$", "bf16"),
                List.of(BF16, F8_E4M3, F8_E5M2, F8_E4M3FNUZ, F8_E5M2FNUZ),
                type -> Names.of(type).replace("f8-", ""));
    }

    public static Optional<ElementType> named(String name) {
        return Arrays.stream(values()).filter(type -> type.name().equals(name)).findFirst();
    }

    public Dense read(ReadableByteChannel in, ByteOrder order, int rows, int columns) throws IOException {
        if (components() == 2) {
            return (this == C64 ? F32 : F64).read(in, order, Sizes.count(List.of(rows, columns, 2)) / 2, 2);
        }
        int count = rows * columns;
        float[] floats = new float[isWide() ? 0 : count];
        double[] doubles = new double[isWide() ? count : 0];
        ByteBuffer buffer = (count < CHUNK
                        ? ByteBuffer.allocate(count * bytes)
                        : ByteBuffer.allocateDirect(CHUNK * bytes))
                .order(order);
        for (int done = 0; done < count; done += CHUNK) {
            int length = Math.min(CHUNK, count - done);
            fill(in, buffer.clear().limit(length * bytes));
            if (this == F32) {
                buffer.asFloatBuffer().get(floats, done, length);
            } else if (isWide()) {
                for (int index = done; index < done + length; index++) {
                    doubles[index] = next(buffer);
                }
            } else {
                for (int index = done; index < done + length; index++) {
                    floats[index] = (float) next(buffer);
                }
            }
        }
        return isWide() ? Dense.wrap(rows, columns, doubles) : Dense.wrap(rows, columns, floats);
    }

    /** Fills the buffer and makes it ready for reading. */
    public static ByteBuffer fill(ReadableByteChannel in, ByteBuffer buffer) throws IOException {
        while (buffer.hasRemaining()) {
            if (in.read(buffer) < 0) {
                throw new EOFException();
            }
        }
        return buffer.flip();
    }

    private double next(ByteBuffer buffer) {
        return switch (this) {
            case F64, C128 -> buffer.getDouble();
            case F32, C64 -> buffer.getFloat();
            case F16 -> Halves.fromFp16(buffer.getShort());
            case BF16 -> Halves.fromBf16(buffer.getShort());
            case I64 -> (double) buffer.getLong();
            case I32 -> buffer.getInt();
            case I16 -> buffer.getShort();
            case I8 -> buffer.get();
            case U64 -> unsigned(buffer.getLong());
            case U32 -> (double) Integer.toUnsignedLong(buffer.getInt());
            case U16 -> Short.toUnsignedInt(buffer.getShort());
            case F8_E4M3 -> FloatFormat.E4M3.decode(buffer.get());
            case F8_E5M2 -> FloatFormat.E5M2.decode(buffer.get());
            case F8_E4M3FNUZ -> FloatFormat.E4M3FNUZ.decode(buffer.get());
            case F8_E5M2FNUZ -> FloatFormat.E5M2FNUZ.decode(buffer.get());
            case F8_E8M0 -> Packing.fromE8m0(buffer.get());
            case U8, BOOL -> Byte.toUnsignedInt(buffer.get());
        };
    }

    private static double unsigned(long bits) {
        return bits >= 0 ? (double) bits : 2.0 * (double) ((bits >>> 1) | (bits & 1));
    }
}
