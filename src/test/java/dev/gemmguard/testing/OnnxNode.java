package dev.gemmguard.testing;

import ai.onnx.proto.OnnxMl;
import ai.onnx.proto.OnnxMl.AttributeProto.AttributeType;
import com.google.protobuf.ByteString;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.precision.internal.Halves;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** An ONNX model of one operator. Its inputs have their values as defaults, so an engine runs it as it is. */
public final class OnnxNode {
    private static final List<String> TYPE_NUMBERS = List.of(
            "- F32 U8 I8 U16 I16 I32 I64 - BOOL F16 F64 U32 U64 - - BF16 F8_E4M3 F8_E4M3FNUZ F8_E5M2 F8_E5M2FNUZ"
                    .split(" ", -1));
    private static final int IR_VERSION = 10;

    public final String operator;
    public final int opset;
    private final List<String> inputNames = new ArrayList<>();
    private final List<Stored> inputs = new ArrayList<>();
    private final Map<String, Object> attributes = new LinkedHashMap<>();
    private int outputs = 1;
    private boolean isWidened;

    public OnnxNode(String operator, int opset) {
        this.operator = operator;
        this.opset = opset;
    }

    /** The values are rounded to the type. */
    public static Stored tensor(ElementType type, List<Integer> sizes, double... values) {
        return tensor(type, sizes, bytes(type, values));
    }

    public static Stored tensor(ElementType type, List<Integer> sizes, ByteString bytes) {
        try {
            return Stored.exact(
                    type.name(),
                    sizes,
                    type.read(
                            Channels.newChannel(bytes.newInput()),
                            ByteOrder.LITTLE_ENDIAN,
                            1,
                            bytes.size() / type.bytes()),
                    type);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Stored vector(ElementType type, double... values) {
        return tensor(type, List.of(values.length), values);
    }

    /** An attention of one head in which all scores are equal, so each query gets the mean of the values that it sees. */
    public static OnnxNode evenAttention(int queries, double... values) {
        return new OnnxNode("Attention", 23)
                .input(tensor(ElementType.F32, List.of(1, 1, queries, 1), new double[queries]))
                .input(tensor(ElementType.F32, List.of(1, 1, values.length, 1), new double[values.length]))
                .input(tensor(ElementType.F32, List.of(1, 1, values.length, 1), values));
    }

    public static ElementType type(int number) {
        return ElementType.valueOf(TYPE_NUMBERS.get(number));
    }

    private static ByteString bytes(ElementType type, double[] values) {
        ByteBuffer bytes = ByteBuffer.allocate(values.length * type.bytes()).order(ByteOrder.LITTLE_ENDIAN);
        for (double value : values) {
            long bits = switch (type) {
                case F64 -> Double.doubleToLongBits(value);
                case F32 -> Float.floatToIntBits((float) value);
                case F16 -> Halves.toFp16(value);
                case BF16 -> Halves.toBf16(value);
                default -> (long) value;
            };
            IntStream.range(0, type.bytes()).forEach(at -> bytes.put((byte) (bits >> (Byte.SIZE * at))));
        }
        return ByteString.copyFrom(bytes.flip());
    }

    public OnnxNode input(Stored tensor) {
        inputNames.add("x" + inputs.size());
        inputs.add(tensor);
        return this;
    }

    /** Leaves out an optional input. */
    public OnnxNode skip() {
        inputNames.add("");
        return this;
    }

    /** A number, a list of integers, a text, a type or a tensor. */
    public OnnxNode with(String attribute, Object value) {
        attributes.put(attribute, value);
        return this;
    }

    /** Leaves each real attribute for which the coin says so to its default. */
    public OnnxNode withDefaults(BooleanSupplier coin) {
        attributes.values().removeIf(value -> value instanceof Double && coin.getAsBoolean());
        return this;
    }

    public OnnxNode outputs(int count) {
        outputs = count;
        return this;
    }

    /** Casts the result to float32, for a type that an engine cannot return. */
    public OnnxNode widened() {
        isWidened = true;
        return this;
    }

    public List<Stored> inputs() {
        return List.copyOf(inputs);
    }

    public Object attribute(String name, Object usual) {
        return attributes.getOrDefault(name, usual);
    }

    private static ElementType typeOf(Stored tensor) {
        return ElementType.valueOf(tensor.label());
    }

    public static OnnxMl.TensorProto.Builder proto(Stored tensor) {
        return OnnxMl.TensorProto.newBuilder()
                .setDataType(TYPE_NUMBERS.indexOf(tensor.label()))
                .addAllDims(tensor.sizes().stream().map(Long::valueOf).toList())
                .setRawData(bytes(typeOf(tensor), tensor.values().toDoubles()));
    }

    private static OnnxMl.AttributeProto.Builder proto(String name, Object value) {
        OnnxMl.AttributeProto.Builder proto = OnnxMl.AttributeProto.newBuilder().setName(name);
        if (value instanceof Integer number) {
            return proto.setType(AttributeType.INT).setI(number);
        } else if (value instanceof ElementType type) {
            return proto.setType(AttributeType.INT).setI(TYPE_NUMBERS.indexOf(type.name()));
        } else if (value instanceof Double number) {
            return proto.setType(AttributeType.FLOAT).setF(number.floatValue());
        } else if (value instanceof Stored tensor) {
            return proto.setType(AttributeType.TENSOR).setT(proto(tensor));
        } else if (value instanceof List<?> numbers) {
            numbers.forEach(number -> proto.addInts((Integer) number));
            return proto.setType(AttributeType.INTS);
        }
        return proto.setType(AttributeType.STRING).setS(ByteString.copyFromUtf8((String) value));
    }

    private List<String> givenNames() {
        return inputNames.stream().filter(name -> !name.isEmpty()).toList();
    }

    public OnnxMl.ModelProto model() {
        OnnxMl.ModelProto.Builder model = OnnxMl.ModelProto.newBuilder().setIrVersion(IR_VERSION);
        model.addOpsetImportBuilder().setVersion(opset);
        OnnxMl.GraphProto.Builder graph = model.getGraphBuilder().setName(operator);
        List<String> results =
                IntStream.range(0, outputs).mapToObj(at -> "y" + at).toList();
        OnnxMl.NodeProto.Builder node = graph.addNodeBuilder()
                .setOpType(operator)
                .addAllInput(inputNames)
                .addAllOutput(isWidened ? List.of("narrow") : results);
        attributes.forEach((name, value) -> node.addAttribute(proto(name, value)));
        if (isWidened) {
            graph.addNodeBuilder()
                    .setOpType("Cast")
                    .addInput("narrow")
                    .addAllOutput(results)
                    .addAttribute(proto("to", ElementType.F32));
        }
        for (int at = 0; at < inputs.size(); at++) {
            OnnxMl.TensorProto.Builder tensor = proto(inputs.get(at)).setName("x" + at);
            graph.addInitializer(tensor);
            OnnxMl.TensorShapeProto.Builder shape = graph.addInputBuilder()
                    .setName(tensor.getName())
                    .getTypeBuilder()
                    .getTensorTypeBuilder()
                    .setElemType(tensor.getDataType())
                    .getShapeBuilder();
            tensor.getDimsList().forEach(size -> shape.addDimBuilder().setDimValue(size));
        }
        results.forEach(name -> graph.addOutputBuilder().setName(name));
        return model.build();
    }

    /** The verdict on all the outputs. */
    public Entry judge(Path folder, List<Stored> results) {
        return judge(folder, List.of(), results);
    }

    /** The verdict on the named outputs, which are y0, y1 and so on. */
    public Entry judge(Path folder, List<String> names, List<Stored> results) {
        Path file = folder.resolve(operator + ".onnx");
        Disk.write(file, model()::writeTo);
        return OnnxModels.judge(FileModel.read(file, givenNames(), names), inputs, results);
    }

    /** Short tensors are shown with their values. */
    public static String describe(Stored tensor) {
        return tensor.label()
                + tensor.sizes()
                + (tensor.values().size() > 8
                        ? ""
                        : "=" + Arrays.toString(tensor.values().toDoubles()));
    }

    @Override
    public String toString() {
        return operator + "-" + opset + " " + attributes + " "
                + inputs.stream().map(OnnxNode::describe).collect(Collectors.joining(", "));
    }
}
