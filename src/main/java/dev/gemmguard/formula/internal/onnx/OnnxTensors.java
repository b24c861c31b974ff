package dev.gemmguard.formula.internal.onnx;

import ai.onnx.proto.OnnxMl;
import com.google.protobuf.ByteString;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Parallel;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** The tensors of one model file, inside it or beside it. */
final class OnnxTensors {
    /** By ONNX's numbers. Strings, complex numbers and most types of under 8 bits are not read. */
    private static final Map<Integer, ElementType> TYPES = Map.ofEntries(
            Map.entry(1, ElementType.F32),
            Map.entry(2, ElementType.U8),
            Map.entry(3, ElementType.I8),
            Map.entry(4, ElementType.U16),
            Map.entry(5, ElementType.I16),
            Map.entry(6, ElementType.I32),
            Map.entry(7, ElementType.I64),
            Map.entry(9, ElementType.BOOL),
            Map.entry(10, ElementType.F16),
            Map.entry(11, ElementType.F64),
            Map.entry(12, ElementType.U32),
            Map.entry(13, ElementType.U64),
            Map.entry(16, ElementType.BF16),
            Map.entry(17, ElementType.F8_E4M3),
            Map.entry(18, ElementType.F8_E4M3FNUZ),
            Map.entry(19, ElementType.F8_E5M2),
            Map.entry(20, ElementType.F8_E5M2FNUZ));

    private final Path model;

    OnnxTensors(Path model) {
        this.model = model;
    }

    static ElementType type(int number, String owner) {
        return Optional.ofNullable(TYPES.get(number))
                .orElseThrow(
                        () -> new GemmGuardException(
                                owner + " has ONNX's data type " + number
                                        + ", which is not covered; tensors of real numbers with 8 bits or more are, and quantised codes of 4 bits"));
    }

    /** The same, where codes of 4 bits are held in a byte each. */
    static ElementType heldIn(int number, String owner) {
        return FourBitType.numbered(number).map(narrow -> narrow.heldIn).orElseGet(() -> type(number, owner));
    }

    private String label(OnnxMl.TensorProto tensor) {
        return model + ": the tensor " + Text.quote(tensor.getName());
    }

    private int count(OnnxMl.TensorProto tensor) {
        return tensor.getDimsList().contains(0L)
                ? 0
                : Sizes.count(MatrixFile.checkedSizes(
                        label(tensor),
                        tensor.getDimsList().stream().map(BigInteger::valueOf).toList()));
    }

    long heapBytes(OnnxMl.TensorProto tensor) {
        return heldIn(tensor.getDataType(), label(tensor)).heapBytes(count(tensor));
    }

    Program.Value read(OnnxMl.TensorProto tensor) {
        ElementType type = heldIn(tensor.getDataType(), label(tensor));
        int count = count(tensor);
        Dense values = FourBitType.numbered(tensor.getDataType())
                .map(narrow -> PackedCodes.unpack(
                        elements(tensor, ElementType.U8, Parallel.ceilDiv(count, 2)),
                        1,
                        count,
                        FourBitType.BITS,
                        narrow.isSigned()))
                .orElseGet(() -> elements(tensor, type, count));
        return Program.Value.of(
                tensor.getDimsList().stream().map(Long::intValue).toList(), values, type);
    }

    private Dense elements(OnnxMl.TensorProto tensor, ElementType type, int count) {
        return tensor.getDataLocation() == OnnxMl.TensorProto.DataLocation.EXTERNAL
                ? external(tensor, type, count)
                : MatrixFile.guarded(model, () -> {
                    ByteString bytes = tensor.hasRawData() ? tensor.getRawData() : packed(tensor, type);
                    requireLength(tensor, (long) count * type.bytes(), bytes.size());
                    return type.read(Channels.newChannel(bytes.newInput()), ByteOrder.LITTLE_ENDIAN, 1, count);
                });
    }

    private void requireLength(OnnxMl.TensorProto tensor, long needed, long bytes) {
        if (bytes != needed) {
            throw new GemmGuardException(
                    label(tensor) + " is damaged: it has " + bytes + " bytes for the sizes " + tensor.getDimsList());
        }
    }

    /** Each narrow type has its bits in a list of integers. */
    private static ByteString packed(OnnxMl.TensorProto tensor, ElementType type) {
        ByteString.Output out = ByteString.newOutput();
        Stream.of(
                        tensor.getFloatDataList().stream().map(Float::floatToRawIntBits),
                        tensor.getDoubleDataList().stream().map(Double::doubleToRawLongBits),
                        tensor.getInt32DataList().stream(),
                        tensor.getInt64DataList().stream(),
                        tensor.getUint64DataList().stream())
                .<Number>flatMap(each -> each)
                .forEachOrdered(bits -> out.write(
                        ByteBuffer.allocate(Long.BYTES)
                                .order(ByteOrder.LITTLE_ENDIAN)
                                .putLong(bits.longValue())
                                .array(),
                        0,
                        type.bytes()));
        return out.toByteString();
    }

    private Dense external(OnnxMl.TensorProto tensor, ElementType type, int count) {
        Map<String, String> where = new HashMap<>();
        tensor.getExternalDataList().forEach(entry -> where.put(entry.getKey(), entry.getValue()));
        String location = where.getOrDefault("location", "");
        String offset = where.getOrDefault("offset", "0");
        if (location.isEmpty() || location.contains("\0") || !offset.matches("\\d{1,18}")) {
            throw new GemmGuardException(label(tensor) + " is damaged: its external data has no place");
        }
        Path folder = Objects.requireNonNull(model.toAbsolutePath().normalize().getParent());
        Path file = folder.resolve(location).normalize();
        // A cache may hold the model and its data as links into one other folder.
        if (!file.startsWith(folder)
                || !MatrixFile.guarded(
                        file,
                        () -> file.toRealPath().startsWith(folder.toRealPath())
                                || file.toRealPath()
                                        .startsWith(Objects.requireNonNull(
                                                model.toRealPath().getParent())))) {
            throw new GemmGuardException(label(tensor) + " has its data in " + Text.quote(location)
                    + ", which is not under the model's folder");
        }
        return MatrixFile.guarded(file, () -> {
            long needed = (long) count * type.bytes();
            requireLength(tensor, needed, Math.min(needed, Math.max(0, Files.size(file) - Long.parseLong(offset))));
            try (FileChannel in = FileChannel.open(file)) {
                return type.read(in.position(Long.parseLong(offset)), ByteOrder.LITTLE_ENDIAN, 1, count);
            }
        });
    }
}
