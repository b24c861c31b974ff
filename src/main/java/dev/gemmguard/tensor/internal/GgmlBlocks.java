package dev.gemmguard.tensor.internal;

import dev.gemmguard.internal.Parallel;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.Halves;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.precision.internal.Span;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Optional;
import java.util.Random;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.Stream;

/** The blocks of llama.cpp, in which each run of codes lies beside its scale. */
public enum GgmlBlocks {
    Q8_0(32, 34, Code.INT8, Scheme.Family.GGML),
    Q4_0(32, 18, Code.UINT4, Scheme.Family.GGML),
    Q4_1(32, 20, Code.UINT4, Scheme.Family.PLAIN),
    Q5_0(32, 22, Code.UINT5, Scheme.Family.PLAIN),
    Q5_1(32, 24, Code.UINT5, Scheme.Family.PLAIN),
    MXFP4(32, 17, Code.E2M1, Scheme.Family.MX),
    Q4_K(256, 144, Code.UINT4, Scheme.Family.GGML_K),
    Q5_K(256, 176, Code.UINT5, Scheme.Family.GGML_K),
    Q6_K(256, 210, Code.INT6, Scheme.Family.GGML_K);

    public final int length;
    public final int bytes;

    private final Code code;
    private final Scheme.Family family;

    GgmlBlocks(int length, int bytes, Code code, Scheme.Family family) {
        this.length = length;
        this.bytes = bytes;
        this.code = code;
        this.family = family;
    }

    public static Optional<GgmlBlocks> of(Scheme scheme) {
        return Stream.of(values())
                .filter(type -> type.name().equalsIgnoreCase(scheme.name()))
                .findFirst();
    }

    public long bytesOf(Size size) {
        return (long) size.rows() * Parallel.ceilDiv(size.columns(), length) * bytes;
    }

    /** Rows must be whole blocks. */
    public Scaled unpack(byte[] packed, Size size) {

        ByteBuffer in = ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN);
        Size block = new Size(1, sharingOneScale());
        Size grid = Scaling.gridOf(size, block);
        Function<IntToDoubleFunction, Dense> perBlock = figure -> Dense.generate(
                grid.rows(),
                grid.columns(),
                false,
                (row, column) -> figure.applyAsDouble(row * grid.columns() + column));
        int within = length / block.columns();
        Scaling scaling = Scaling.of(block, perBlock.apply(index -> scale(in, index / within * bytes, index % within)));
        return new Scaled(
                Dense.generate(
                        size.rows(),
                        size.columns(),
                        false,
                        (row, column) -> code(in, (row * size.columns() + column) / length * bytes, column % length)),
                code,
                switch (this) {
                    case Q4_0, Q5_0 -> scaling.withZeros(perBlock.apply(index -> zeroPoint()));
                    case Q4_1, Q5_1, Q4_K, Q5_K ->
                        scaling.withOffsets(
                                perBlock.apply(index -> offset(in, index / within * bytes, index % within)));
                    case Q8_0, MXFP4, Q6_K -> scaling;
                },
                family,
                family == Scheme.Family.GGML || family == Scheme.Family.MX ? null : packed);
    }

    /** The values alone, in float32. It takes a quarter of the memory of {@link #unpack}. */
    public float[] values(byte[] packed) {
        ByteBuffer in = ByteBuffer.wrap(packed).order(ByteOrder.LITTLE_ENDIAN);
        float[] values = new float[packed.length / bytes * length];
        int shared = sharingOneScale();
        for (int first = 0; first < values.length; first += shared) {
            int start = first / length * bytes;
            int inBlock = first % length;
            double scale = scale(in, start, inBlock / shared);
            double offset = offset(in, start, inBlock / shared) + zeroPoint() * scale;
            if (this == Q4_0 || this == Q4_K) {
                // The commonest formats have a loop of their own, which is several times as fast.
                boolean isK = this == Q4_K;
                int from = start + (isK ? 16 + inBlock / 64 * 32 : 2);
                int shift = isK ? inBlock / 32 % 2 * 4 : 0;
                nibbles(packed, from, shift, (float) scale, (float) offset, values, first);
                nibbles(
                        packed,
                        isK ? from + 16 : from,
                        isK ? shift : 4,
                        (float) scale,
                        (float) offset,
                        values,
                        first + 16);
                continue;
            }
            for (int at = 0; at < shared; at++) {
                values[first + at] = (float) (code(in, start, inBlock + at) * scale - offset);
            }
        }
        return values;
    }

    private static void nibbles(
            byte[] packed, int from, int shift, float scale, float offset, float[] into, int first) {
        for (int at = 0; at < 16; at++) {
            into[first + at] = ((packed[from + at] >> shift) & 15) * scale - offset;
        }
    }

    private int sharingOneScale() {
        return this == Q6_K ? 16 : 32;
    }

    private int zeroPoint() {
        return switch (this) {
            case Q4_0 -> 8;
            case Q5_0 -> 16;
            default -> 0;
        };
    }

    private double offset(ByteBuffer in, int start, int part) {
        return switch (this) {
            case Q4_1, Q5_1 -> -half(in, start + 2);
            case Q4_K, Q5_K -> half(in, start + 2) * sixBits(in, start + 4, part, true);
            default -> 0;
        };
    }

    private double scale(ByteBuffer in, int start, int part) {
        return switch (this) {
            case Q8_0, Q4_0, Q4_1, Q5_0, Q5_1 -> half(in, start);
            case MXFP4 -> Packing.fromE8m0(in.get(start));
            case Q4_K, Q5_K -> half(in, start) * sixBits(in, start + 4, part, false);
            case Q6_K -> half(in, start + 208) * in.get(start + 192 + part);
        };
    }

    private double code(ByteBuffer in, int start, int at) {
        return switch (this) {
            case Q8_0 -> in.get(start + 2 + at);
            case Q4_0, Q4_1 -> nibble(in, start + bytes - 16 + at % 16, at / 16);
            case Q5_0, Q5_1 ->
                nibble(in, start + bytes - 16 + at % 16, at / 16) + 16 * ((in.getInt(start + bytes - 20) >> at) & 1);
            case Q5_K ->
                nibble(in, start + 48 + at / 64 * 32 + at % 32, at / 32 % 2)
                        + 16 * ((in.get(start + 16 + at % 32) >> (at / 32)) & 1);
            case MXFP4 -> Code.E2M1.decode(nibble(in, start + 1 + at % 16, at / 16));
            case Q4_K -> nibble(in, start + 16 + at / 64 * 32 + at % 32, at / 32 % 2);
            case Q6_K ->
                nibble(in, start + at / 128 * 64 + at % 64, at / 64 % 2)
                        + 16 * ((in.get(start + 128 + at / 128 * 32 + at % 32) >> (at % 128 / 32 * 2)) & 3)
                        - 32;
        };
    }

    private static float half(ByteBuffer in, int at) {
        return Halves.fromFp16(in.getShort(at));
    }

    private static int nibble(ByteBuffer in, int at, int which) {
        return (in.get(at) >> (4 * which)) & 15;
    }

    /** Twelve bytes hold eight scales and eight minima. The last four of each borrow the top bits of the first four. */
    private static int sixBits(ByteBuffer in, int start, int part, boolean isMinimum) {
        int own = in.get(start + (isMinimum ? 4 : 0) + part % 4) & 255;
        return part < 4 ? own & 63 : nibble(in, start + 4 + part, isMinimum ? 1 : 0) | (own >> 6) << 4;
    }

    /** A partial last block is filled up with zeros. */
    public byte[] pack(Scaled values) {
        return values.blocks().map(byte[]::clone).orElseGet(() -> {
            ByteBuffer out = ByteBuffer.allocate(Math.toIntExact(bytesOf(Size.of(values))))
                    .order(ByteOrder.LITTLE_ENDIAN);
            Dense scales = values.scaling().scales();
            for (int block = 0; block < scales.size(); block++) {
                int row = block / scales.columns();
                int first = block % scales.columns() * length;
                IntUnaryOperator code = at -> values.code()
                        .encode(
                                first + at < values.columns()
                                        ? values.codes().get(row, first + at)
                                        : this == Q4_0 ? 8 : 0);
                if (this == MXFP4) {
                    out.put(Packing.toE8m0(scales.at(block)));
                } else {
                    out.putShort(Halves.toFp16(scales.at(block)));
                }
                for (int at = 0; at < (this == Q8_0 ? 32 : 16); at++) {
                    out.put((byte)
                            (this == Q8_0 ? code.applyAsInt(at) : code.applyAsInt(at) | code.applyAsInt(at + 16) << 4));
                }
            }
            return out.array();
        });
    }

    /** Random codes of a K format, in blocks that are about as large as those of the given values. */
    public Scaled random(Dense like, Random random) {
        ByteBuffer out =
                ByteBuffer.allocate(Math.toIntExact(bytesOf(Size.of(like)))).order(ByteOrder.LITTLE_ENDIAN);
        random.nextBytes(out.array());
        double[] values = like.toDoubles();
        for (int block = 0; block < values.length / length; block++) {
            double largest =
                    Span.of(values, block * length, (block + 1) * length).largest();
            if (this != Q6_K) {
                out.putShort(block * bytes, Halves.toFp16(largest / ((code.max() + 1) / 2 * 63)))
                        .putShort(block * bytes + 2, Halves.toFp16(largest / 63));
            } else {
                out.putShort(block * bytes + 208, Halves.toFp16(largest / (32 * 127)));
            }
        }
        return unpack(out.array(), Size.of(like));
    }
}
