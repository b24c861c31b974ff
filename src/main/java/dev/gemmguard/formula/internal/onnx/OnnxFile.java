package dev.gemmguard.formula.internal.onnx;

import ai.onnx.proto.OnnxMl;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Reads an ONNX model. */
public final class OnnxFile {
    private static final int OLDEST_OPSET = 11;

    /** The file's bytes, the same in pieces, and its weights as floats. */
    private static final int HEAP_PER_BYTE = 3;

    private final Path file;
    private final int opset;
    private final OnnxTensors tensors;

    private OnnxFile(Path file, int opset) {
        this.file = file;
        this.opset = opset;
        tensors = new OnnxTensors(file);
    }

    public static Program read(Path file) {
        OnnxMl.ModelProto model = MatrixFile.guarded(file, () -> parse(file));
        // A graph that only calls its own functions need not import the standard itself.
        long opset = standardOpset(model.getOpsetImportList().stream())
                .orElseGet(() -> standardOpset(model.getFunctionsList().stream()
                                .flatMap(function -> function.getOpsetImportList().stream()))
                        .orElse(0));
        if (!model.hasGraph() || opset == 0) {
            throw new GemmGuardException(file + ": truncated, or not an ONNX model: it has no graph or no opset");
        }
        if (opset < OLDEST_OPSET) {
            throw new GemmGuardException(file + ": has opset " + opset + ", and the oldest that is read is "
                    + OLDEST_OPSET + "; convert it with onnx.version_converter");
        }
        return new OnnxFile(file, (int) opset)
                .program(FourBitValues.marked(new ModelFunctions(file, model).inlined(model.getGraph())));
    }

    private static OptionalLong standardOpset(Stream<OnnxMl.OperatorSetIdProto> imports) {
        return imports.filter(set -> isStandard(set.getDomain()))
                .mapToLong(OnnxMl.OperatorSetIdProto::getVersion)
                .max();
    }

    /** Copies a model, with the given values as its outputs. */
    public static void copy(Path file, List<String> outputs, Path target) {
        OnnxMl.ModelProto.Builder model = MatrixFile.guarded(file, () -> parse(file)).toBuilder();
        if (Stream.concat(
                        Stream.of(file),
                        dataFiles(new ModelFunctions(file, model.build()).inlined(model.getGraph()))
                                .map(file::resolveSibling))
                .anyMatch(own -> Disk.isSame(own, target))) {
            throw new GemmGuardException(target
                    + " is the model's own file or holds its weights, which would be lost; write somewhere else");
        }
        List<OnnxMl.ValueInfoProto> declared = List.copyOf(model.getGraph().getOutputList());
        model.getGraphBuilder()
                .clearOutput()
                .addAllOutput(outputs.stream()
                        .map(name -> declared.stream()
                                .filter(output -> output.getName().equals(name))
                                .findFirst()
                                .orElseGet(() -> OnnxMl.ValueInfoProto.newBuilder()
                                        .setName(name)
                                        .build()))
                        .toList());
        Disk.write(target, model.build()::writeTo);
    }

    /** Where the external data of a graph and of its branches lies. */
    private static Stream<String> dataFiles(OnnxMl.GraphProto graph) {
        List<OnnxMl.AttributeProto> attributes = graph.getNodeList().stream()
                .flatMap(node -> node.getAttributeList().stream())
                .toList();
        Stream<String> own = Stream.concat(
                        graph.getInitializerList().stream(), attributes.stream().map(OnnxMl.AttributeProto::getT))
                .flatMap(tensor -> tensor.getExternalDataList().stream())
                .filter(entry -> entry.getKey().equals("location"))
                .map(OnnxMl.StringStringEntryProto::getValue);
        return Stream.concat(
                own,
                attributes.stream().filter(OnnxMl.AttributeProto::hasG).flatMap(branch -> dataFiles(branch.getG())));
    }

    private static OnnxMl.ModelProto parse(Path file) throws IOException {
        if (Files.size(file) > Integer.MAX_VALUE) {
            throw new GemmGuardException(
                    file + ": larger than ONNX's limit of 2 GiB; save its weights as external data");
        }
        Memory.require(HEAP_PER_BYTE * Files.size(file), file.toString());
        try {
            return OnnxMl.ModelProto.parseFrom(Files.readAllBytes(file));
        } catch (InvalidProtocolBufferException e) {
            throw new GemmGuardException(file + ": truncated, damaged or not an ONNX model", e);
        }
    }

    private static boolean isStandard(String domain) {
        return domain.isEmpty() || domain.equals("ai.onnx");
    }

    static String operator(String domain, String name) {
        return isStandard(domain) ? name : domain + "." + name;
    }

    static String nameOf(OnnxMl.NodeProto node) {
        return node.getName().isEmpty() && node.getOutputCount() > 0 ? node.getOutput(0) : node.getName();
    }

    private Program program(OnnxMl.GraphProto graph) {
        Memory.require(
                graph.getInitializerList().stream()
                        .mapToLong(tensors::heapBytes)
                        .sum(),
                file.toString());
        Map<String, Program.Value> constants = new HashMap<>();
        graph.getInitializerList().forEach(tensor -> constants.put(tensor.getName(), tensors.read(tensor)));
        return new Program(
                file.toString(),
                opset,
                graph.getInputList().stream().map(this::port).toList(),
                constants,
                graph.getNodeList().stream().map(this::instruction).toList(),
                graph.getOutputList().stream()
                        .map(OnnxMl.ValueInfoProto::getName)
                        .toList());
    }

    private Program.Port port(OnnxMl.ValueInfoProto input) {
        OnnxMl.TypeProto.Tensor type = input.getType().getTensorType();
        return new Program.Port(
                input.getName(),
                OnnxTensors.heldIn(type.getElemType(), file + ": the input " + Text.quote(input.getName())),
                Optional.of(type)
                        .filter(OnnxMl.TypeProto.Tensor::hasShape)
                        .map(known -> known.getShape().getDimList().stream()
                                .map(size -> size.getDimValue() > 0 ? (int) size.getDimValue() : -1)
                                .toList()));
    }

    private Program.Instruction instruction(OnnxMl.NodeProto node) {
        Map<String, Object> attributes = new HashMap<>();
        node.getAttributeList().forEach(attribute -> attributes.put(attribute.getName(), value(attribute)));
        return new Program.Instruction(
                nameOf(node),
                operator(node.getDomain(), node.getOpType()),
                List.copyOf(node.getInputList()),
                List.copyOf(node.getOutputList()),
                attributes);
    }

    private Object value(OnnxMl.AttributeProto attribute) {
        return switch (attribute.getType()) {
            case FLOAT -> List.of(attribute.getF());
            case INT -> List.of(attribute.getI());
            case FLOATS -> List.copyOf(attribute.getFloatsList());
            case INTS -> List.copyOf(attribute.getIntsList());
            case STRINGS ->
                attribute.getStringsList().stream()
                        .map(ByteString::toStringUtf8)
                        .collect(Collectors.joining(" "));
            case TENSOR -> tensors.read(attribute.getT());
            case GRAPH -> program(attribute.getG());
            default -> attribute.getS().toStringUtf8();
        };
    }
}
