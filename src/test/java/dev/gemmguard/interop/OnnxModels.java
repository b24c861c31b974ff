package dev.gemmguard.interop;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.gemmguard.matrix.Conv2d;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** One-node ONNX models with the inputs a and b, written by the field numbers of onnx.proto. */
final class OnnxModels {
    private OnnxModels() {}

    static OrtSession matMul() throws OrtException {
        return session("MatMul", List.of());
    }

    static OrtSession conv(Conv2d conv) throws OrtException {
        long[] pads = LongStream.concat(Arrays.stream(conv.padding()), Arrays.stream(conv.padding()))
                .toArray();
        return session(
                "Conv",
                List.of(
                        integers("strides", conv.stride()),
                        integers("pads", pads),
                        integers("dilations", conv.dilation()),
                        text(1, "group").concat(number(3, conv.groups())).concat(number(20, 2))));
    }

    private static OrtSession session(String operator, List<ByteString> attributes) throws OrtException {
        ByteString node = ByteString.copyFrom(Stream.concat(
                        Stream.of(text(1, "a"), text(1, "b"), text(2, "c"), text(4, operator)),
                        attributes.stream().map(attribute -> nested(5, attribute)))
                .toList());
        ByteString graph = ByteString.copyFrom(List.of(
                nested(1, node),
                text(2, operator),
                nested(11, floats("a")),
                nested(11, floats("b")),
                nested(12, floats("c"))));
        return OrtEnvironment.getEnvironment()
                .createSession(number(1, 8)
                        .concat(nested(7, graph))
                        .concat(nested(8, number(2, 17)))
                        .toByteArray());
    }

    private static ByteString floats(String name) {
        return text(1, name).concat(nested(2, nested(1, number(1, 1))));
    }

    private static ByteString integers(String name, long[] values) {
        return Arrays.stream(values)
                .mapToObj(value -> number(8, value))
                .reduce(text(1, name), ByteString::concat)
                .concat(number(20, 7));
    }

    private static ByteString text(int field, String text) {
        return nested(field, ByteString.copyFromUtf8(text));
    }

    private static ByteString nested(int field, ByteString content) {
        return UnknownFieldSet.newBuilder()
                .mergeLengthDelimitedField(field, content)
                .build()
                .toByteString();
    }

    private static ByteString number(int field, long value) {
        return UnknownFieldSet.newBuilder()
                .mergeVarintField(field, (int) value)
                .build()
                .toByteString();
    }
}
