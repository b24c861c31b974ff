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

/** Small ONNX models, written by the field numbers of onnx.proto. */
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
                        integer("group", conv.groups())));
    }

    private static OrtSession session(String operator, List<ByteString> attributes) throws OrtException {
        return session(List.of("a", "b"), List.of(node(operator, List.of("a", "b"), "c", attributes)));
    }

    static ByteString node(String operator, List<String> inputs, String output, List<ByteString> attributes) {
        return ByteString.copyFrom(Stream.of(
                        inputs.stream().map(input -> text(1, input)),
                        Stream.of(text(2, output), text(4, operator)),
                        attributes.stream().map(attribute -> nested(5, attribute)))
                .flatMap(fields -> fields)
                .toList());
    }

    /** The nodes compute c from float inputs. */
    static OrtSession session(List<String> inputs, List<ByteString> nodes) throws OrtException {
        ByteString graph = ByteString.copyFrom(Stream.of(
                        nodes.stream().map(node -> nested(1, node)),
                        inputs.stream().map(input -> nested(11, floats(input))),
                        Stream.of(text(2, "model"), nested(12, floats("c"))))
                .flatMap(fields -> fields)
                .toList());
        return OrtEnvironment.getEnvironment()
                .createSession(number(1, 10)
                        .concat(nested(7, graph))
                        .concat(nested(8, number(2, 23)))
                        .toByteArray());
    }

    static ByteString integer(String name, long value) {
        return text(1, name).concat(number(3, value)).concat(number(20, 2));
    }

    static ByteString real(String name, float value) {
        return text(1, name)
                .concat(UnknownFieldSet.newBuilder()
                        .addField(
                                2,
                                UnknownFieldSet.Field.newBuilder()
                                        .addFixed32(Float.floatToIntBits(value))
                                        .build())
                        .build()
                        .toByteString())
                .concat(number(20, 1));
    }

    static ByteString word(String name, String value) {
        return text(1, name).concat(text(4, value)).concat(number(20, 3));
    }

    private static ByteString floats(String name) {
        return text(1, name).concat(nested(2, nested(1, number(1, 1))));
    }

    static ByteString integers(String name, long[] values) {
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
