package dev.gemmguard.probe.internal;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Json;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Carries a probe to code in any language, as a folder of {@code .npy} files. */
public record Exchange(Path folder, Lowering operation, boolean float64, long seed) {
    private static final String FORMAT = "gemmguard-probe";
    private static final int VERSION = 1;
    private static final String MANIFEST = "probe.json";

    public static Exchange open(Path folder) {
        Path file = folder.resolve(MANIFEST);
        if (!Files.exists(file)) {
            throw new GemmGuardException(
                    file + ": no such file; 'probe export' writes it, and it must stay with the products");
        }
        JsonNode manifest = Json.read(file, FORMAT, VERSION);
        if (!manifest.path("seed").isIntegralNumber()
                || !manifest.path("dtype").asText().matches("float(32|64)")) {
            throw new GemmGuardException(file + ": damaged: it needs a 'seed' and a 'dtype'");
        }
        try {
            return new Exchange(
                    folder,
                    LayerParser.parseShape(manifest.path("shape").asText()),
                    manifest.path("dtype").asText().equals("float64"),
                    manifest.path("seed").asLong());
        } catch (GemmGuardException e) {
            throw new GemmGuardException(file + ": " + e.getMessage(), e);
        }
    }

    private Stream<Trial> trials(View view) {
        Memory.require(20 * view.lowering().elements(), "a probe at " + operation);
        return Arrays.stream(ProbeCall.values())
                .filter(call -> float64 || !call.needsFloat64())
                .flatMap(call -> Experiments.trial(call, view.shape(), seed).stream());
    }

    private Path file(Trial trial, String operand) {
        return folder.resolve(trial.call + "." + operand + ".npy");
    }

    /** Writes the operands, and returns the names of the pairs. */
    public List<String> export() {
        View view = new View(operation);
        List<String> names = new ArrayList<>();
        trials(view).forEach(trial -> {
            Npy.write(
                    file(trial, "a"),
                    view.raiseA(trial.a(float64)),
                    view.lowering().sizesOfA());
            Npy.write(
                    file(trial, "b"),
                    view.raiseB(trial.b(float64)),
                    view.lowering().sizesOfB());
            names.add(trial.call.toString());
        });
        Arrays.stream(ProbeCall.values())
                .filter(call -> !names.contains(call.toString()))
                .forEach(call ->
                        Stream.of(".a.npy", ".b.npy").forEach(ending -> Disk.delete(folder.resolve(call + ending))));
        Map<String, Object> manifest = Json.document(FORMAT, VERSION);
        manifest.put("shape", operation.toString());
        manifest.put("dtype", float64 ? "float64" : "float32");
        manifest.put("seed", seed);
        manifest.put("names", names);
        if (operation instanceof ConvGeometry conv) {
            manifest.put("conv", conv.options());
        }
        Disk.write(folder.resolve(MANIFEST), Json.write(manifest));
        return names;
    }

    public Measured verify() {
        View view = new View(operation);
        List<String> missing = trials(view)
                .map(trial -> file(trial, "c"))
                .filter(file -> !Files.exists(file))
                .map(file -> String.valueOf(file.getFileName()))
                .toList();
        if (!missing.isEmpty()) {
            throw new GemmGuardException(folder + ": " + Text.count(missing.size(), "product") + " missing: "
                    + String.join(", ", missing) + ". Save NAME.a.npy times NAME.b.npy as NAME.c.npy");
        }
        Map<ProbeCall, List<Answer>> answers = new EnumMap<>(ProbeCall.class);
        QuantisedOperands quantising = new QuantisedOperands();
        trials(view).forEach(trial -> {
            requireUnchanged(file(trial, "a"), () -> view.raiseA(trial.a(float64)));
            requireUnchanged(file(trial, "b"), () -> view.raiseB(trial.b(float64)));
            Dense lowered =
                    view.lowerC(product(file(trial, "c"), view.lowering().resultSizes()));
            List<Answer> read = trial.read(lowered);
            quantising.record(trial, lowered);
            requireFresh(file(trial, "c"), read);
            answers.put(trial.call, read);
        });
        return quantising.refine(Reading.of(new Answers(view, answers)));
    }

    /** The operands need not come back from the other machine, but if they are here, they must be this export's. */
    private static void requireUnchanged(Path file, Supplier<Dense> expected) {
        if (Files.exists(file) && !TensorFiles.open(file, null).load().values().equals(expected.get())) {
            throw new GemmGuardException(
                    file + ": stale or changed: it is not the operand that " + MANIFEST + " describes. Export again");
        }
    }

    private static Dense product(Path file, List<Integer> sizes) {
        Stored stored = TensorFiles.open(file, null).load();
        Function<List<Integer>, List<Integer>> squeezed =
                all -> all.stream().filter(size -> size > 1).toList();
        if (!squeezed.apply(stored.sizes()).equals(squeezed.apply(sizes))) {
            throw new GemmGuardException(
                    file + ": wrongly shaped: it is " + stored.sizes() + ", but this probe's products are " + sizes);
        }
        return stored.values().reshaped(Size.of(sizes).rows(), Size.of(sizes).columns());
    }

    /** Each export has signs of its own, so another's products are the right size but often the wrong sign. */
    private static void requireFresh(Path file, List<Answer> answers) {
        ToDoubleFunction<Double> near = sign -> (double) Region.of(answers.stream()
                        .filter(answer -> Math.abs(answer.observed() / answer.exact() - sign) < 0.3)
                        .toList())
                .elements;
        double flipped = near.applyAsDouble(-1.0);
        double all = flipped + near.applyAsDouble(1.0);
        if (flipped > 0.1 * all && all > 0.9 * (double) Region.of(answers).elements) {
            throw new GemmGuardException(
                    file + ": stale: its signs are those of another export's operands. Compute the products again");
        }
    }
}
