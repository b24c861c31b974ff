package dev.gemmguard.backend.internal.remote;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.matrix.internal.Native;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.operation.internal.kernel.Traceable;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.array.Wire;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A peer's kernel in one mode.
 *
 * @param mode as the peer's greeting spells it; empty for its untouched state
 * @param operations what it computes natively besides a plain product
 */
public record RemoteGemm(
        Supplier<? extends Peer> peer,
        Optional<String> mode,
        List<String> operations,
        Provenance provenance,
        Optional<Computation> boundTo)
        implements Gemm, Traceable, Native {
    @Override
    public Optional<Gemm> at(Lowering operation) {
        return Optional.<Gemm>of(new RemoteGemm(peer, mode, operations, provenance, Optional.of(operation)))
                .filter(unused -> operations.contains(operation instanceof ConvGeometry ? "conv2d" : "batch"));
    }

    /** The peer's kernel for a built-in formula, if it has one. */
    public Optional<Kernel> formula(String name, Computation layer) {
        Kernel kernel = new Kernel() {
            @Override
            public Dense compute(List<Dense> inputs) {
                return only(peer.get()
                        .ask(
                                Map.of("request", "compute", "operation", name, "mode", mode.orElseThrow()),
                                IntStream.range(0, inputs.size())
                                        .mapToObj(at ->
                                                Shaped.of(layer.inputs().get(at).sizes(), inputs.get(at)))
                                        .toList()));
            }

            @Override
            public Prepared prepare(List<Dense> inputs) {
                return () -> compute(inputs);
            }

            @Override
            public Provenance provenance() {
                return provenance;
            }

            @Override
            public Optional<Computation> boundTo() {
                return Optional.of(layer);
            }
        };
        return operations.contains(name) ? Optional.of(kernel) : Optional.empty();
    }

    private static Dense only(Wire reply) {
        if (reply.tensors().size() != 1) {
            throw Peer.refused("its reply holds " + Text.count(reply.tensors().size(), "tensor") + ", and not one");
        }
        return reply.tensors().get(0).values();
    }

    private Wire send(Peer to, String request, Matrix a, Matrix b) {
        Map<String, @Nullable Object> fields = new LinkedHashMap<>(Map.of("request", request, "operation", "matmul"));
        fields.put("mode", mode.orElse(null));
        if (boundTo.orElse(null) instanceof ConvGeometry conv) {
            fields.put("operation", "conv2d");
            fields.putAll(conv.options());
        }
        List<Dense> operands = List.of(Handles.open(a), Handles.open(b));
        return to.ask(
                fields,
                IntStream.range(0, 2)
                        .mapToObj(input -> Shaped.of(
                                boundTo.map(operation ->
                                                operation.inputs().get(input).sizes())
                                        .orElse(List.of(
                                                operands.get(input).rows(),
                                                operands.get(input).columns())),
                                operands.get(input)))
                        .toList());
    }

    @Override
    public Matrix multiply(Matrix a, Matrix b) {
        if (boundTo.isEmpty() && (a.rows() == 0 || b.columns() == 0 || a.columns() == 0)) {
            // The protocol has no empty tensors.
            return Matrix.of(a.rows(), b.columns(), new float[a.rows() * b.columns()]);
        }
        return Handles.wrap(Matrix.class, only(send(peer.get(), "compute", a, b)));
    }

    @Override
    public Prepared prepare(Matrix a, Matrix b) {
        Peer holder = peer.get();
        JsonNode handle = send(holder, "prepare", a, b).header().path("handle");
        return new Prepared() {
            @Override
            public void run() {
                time(1);
            }

            @Override
            public double time(int calls) {
                JsonNode seconds = holder.ask(Map.of("request", "time", "handle", handle, "calls", calls), List.of())
                        .header()
                        .path("seconds");
                if (!seconds.isNumber() || seconds.asDouble() < 0) {
                    throw Peer.refused("its reply to 'time' has no 'seconds'");
                }
                return seconds.asDouble();
            }

            @Override
            public void close() {
                if (!(holder instanceof Child child) || child.isAlive()) {
                    holder.ask(Map.of("request", "release", "handle", handle), List.of());
                }
            }
        };
    }
}
