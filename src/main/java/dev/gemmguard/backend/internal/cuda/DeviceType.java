package dev.gemmguard.backend.internal.cuda;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.precision.internal.Halves;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import jcuda.Pointer;
import jcuda.cudaDataType;

/** An element type on the device, with its conversions. */
enum DeviceType {
    F64(cudaDataType.CUDA_R_64F, 8),
    F32(cudaDataType.CUDA_R_32F, 4),
    F16(cudaDataType.CUDA_R_16F, 2),
    BF16(cudaDataType.CUDA_R_16BF, 2);

    final int code;
    final int bytes;

    DeviceType(int code, int bytes) {
        this.code = code;
        this.bytes = bytes;
    }

    byte[] storage(int count) {
        if ((long) count * bytes > Integer.MAX_VALUE) {
            throw new GemmGuardException("a matrix for cuBLAS is past the limit of 2 GiB");
        }
        return new byte[Math.max(1, count) * bytes];
    }

    /** Host memory that holds the values in this type. */
    Pointer encode(double... values) {
        byte[] storage = storage(values.length);
        ByteBuffer buffer = ByteBuffer.wrap(storage).order(ByteOrder.nativeOrder());
        for (double value : values) {
            switch (this) {
                case F64 -> buffer.putDouble(value);
                case F32 -> buffer.putFloat((float) value);
                case F16 -> buffer.putShort(Halves.toFp16(value));
                case BF16 -> buffer.putShort(Halves.toBf16(value));
            }
        }
        return Pointer.to(storage);
    }

    void decode(byte[] storage, double[] into) {
        ByteBuffer buffer = ByteBuffer.wrap(storage).order(ByteOrder.nativeOrder());
        Arrays.setAll(into, index -> switch (this) {
            case F64 -> buffer.getDouble();
            case F32 -> buffer.getFloat();
            case F16 -> Halves.fromFp16(buffer.getShort());
            case BF16 -> Halves.fromBf16(buffer.getShort());
        });
    }
}
