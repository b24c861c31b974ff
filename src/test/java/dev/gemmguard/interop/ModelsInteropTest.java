package dev.gemmguard.interop;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.closeTo;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.greaterThanOrEqualTo;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import ai.onnx.proto.OnnxMl;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession.SessionOptions.OptLevel;
import com.google.common.collect.Sets;
import dev.gemmguard.accuracy.internal.reference.Spread;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.Model;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Figure;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.suite.internal.advice.ModePlan;
import dev.gemmguard.suite.internal.advice.Planner;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.files.FileModel;
import dev.gemmguard.suite.internal.files.Twin;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import dev.gemmguard.testing.Checks;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** ONNX Runtime on trained models. With {@code -Dproducts=N}, so many products of each are tried in TF32. */
class ModelsInteropTest {
    private static final int TOKENS = 32;

    /** One case, whose reference all its runs share. */
    private record Guarded(Model model, LayerInputs inputs, Session session) {
        static Guarded of(TrainedModel trained, UnaryOperator<Model> outputs) {
            Model model = outputs.apply(Model.read(trained.file));
            return new Guarded(
                    model, model.inputs("seeded", trained.inputs(TOKENS, Long.getLong("seed", 0))), Checks.session());
        }

        List<Entry> check(OnnxMl.ModelProto run, OptLevel level) {
            LayerKernel engine = LayerKernel.ofEngine(given -> TrainedModel.run(run, level, given, model.outputs()));
            long start = System.nanoTime();
            List<Entry> entries = AccuracyCheck.run(
                            session,
                            Checks.subject(Kernel.of(engine, Handles.open(inputs.layer())), "fp32"),
                            Handles.open(inputs))
                    .entries(false);
            System.out.println(model + ": " + entries.get(0).status() + ", "
                    + Text.percent(entries.get(0).figure(Figure.BUDGET_USED)) + " of the budget, "
                    + Text.seconds((System.nanoTime() - start) * 1e-9) + " "
                    + entries.get(0).fact(Fact.STEP));
            return entries;
        }
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "MINILM_QUANTISED")
    void the_real_output_passes_at_each_level_and_a_product_in_tf32_is_named(TrainedModel trained) {

        Guarded guarded = Guarded.of(trained, model -> model);
        for (OptLevel level : List.of(OptLevel.NO_OPT, OptLevel.BASIC_OPT, OptLevel.EXTENDED_OPT, OptLevel.ALL_OPT)) {
            Entry entry = guarded.check(trained.proto(), level).get(0);
            assertEquals(Outcome.PASSED, entry.outcome(), entry::toString);
        }
        List<String> products = trained.products();
        Map<String, Entry> failed = new LinkedHashMap<>();
        for (int at : Spread.indices(products.size(), Integer.getInteger("products", 2))) {
            Entry entry = guarded.check(trained.narrowed(Map.of(products.get(at), 11)), OptLevel.ALL_OPT)
                    .get(0);
            if (entry.failed()) {
                failed.put(products.get(at), entry);
            }
        }
        Map<String, Long> counts = failed.entrySet().stream()
                .collect(Collectors.groupingBy(
                        each -> each.getValue().findings().contains("declared fp32, but " + each.getKey() + " ran tf32")
                                ? "named"
                                : each.getValue().has(Fact.STEP) ? "misnamed" : "unnamed",
                        Collectors.counting()));
        System.out.println(trained + ": " + failed.size() + " fail, of "
                + Math.min(products.size(), Integer.getInteger("products", 2)) + " tried: " + counts);
        // A classifier's eight outputs cannot always tell its products apart.
        assertEquals(
                Set.of("named"),
                Sets.difference(counts.keySet(), trained == TrainedModel.TEXT_DIRECTION ? Set.of("unnamed") : Set.of()),
                failed::toString);
    }

    @Test
    void all_products_in_tf32_and_a_wrong_epsilon_blame_no_single_product() {
        TrainedModel trained = TrainedModel.MINILM;
        Guarded guarded = Guarded.of(trained, model -> model);
        Entry all = guarded.check(
                        trained.narrowed(
                                trained.products().stream().collect(Collectors.toMap(name -> name, name -> 11))),
                        OptLevel.ALL_OPT)
                .get(0);
        assertThat(all.toString(), containsString("declared fp32, ran tf32"));
        assertFalse(all.has(Fact.STEP), all::toString);

        Entry epsilon = guarded.check(
                        trained.changed(node -> !node.getOpType().equals("Sqrt")
                                ? Stream.of(node)
                                : Stream.of(
                                        TrainedModel.constant(node.getName() + "e", 1e-5f),
                                        TrainedModel.node(
                                                "Add", node.getName() + "a", node.getInput(0), node.getName() + "e"),
                                        node.toBuilder()
                                                .setInput(0, node.getName() + "a")
                                                .build())),
                        OptLevel.ALL_OPT)
                .get(0);
        assertThat(epsilon.toString(), containsString("another constant in place of 1e-12, about 0.00001"));
        assertFalse(epsilon.has(Fact.STEP), epsilon::toString);
    }

    @Test
    void of_a_port_s_intermediate_values_only_the_first_wrong_one_fails() {
        TrainedModel trained = TrainedModel.MINILM;
        List<OnnxMl.NodeProto> nodes = trained.proto().getGraph().getNodeList();
        List<String> activations = nodes.stream()
                .filter(node -> node.getOpType().equals("Erf"))
                .map(node -> node.getOutput(0))
                .toList();
        String softmax = nodes.stream()
                .filter(node -> node.getOpType().equals("Softmax"))
                .toList()
                .get(2)
                .getName();
        List<String> layers = nodes.stream()
                .filter(node -> node.getOpType().equals("Add")
                        && node.getInput(1).matches(".*(embeddings|\\d.output).LayerNorm.bias"))
                .map(node -> node.getOutput(0))
                .toList();
        assertEquals(activations.size() + 1, layers.size());
        List<Entry> entries = Guarded.of(trained, model -> model.withOutputs(layers.toArray(String[]::new)))
                .check(
                        trained.changed(node -> Stream.of(
                                node.getName().equals(softmax)
                                        ? node.toBuilder()
                                                .setAttribute(
                                                        0,
                                                        node.getAttribute(0).toBuilder()
                                                                .setI(2))
                                                .build()
                                        : node)),
                        OptLevel.NO_OPT);
        assertEquals(
                List.of("seeded/" + layers.get(3)),
                entries.stream()
                        .filter(entry -> entry.outcome() != Outcome.PASSED)
                        .map(Entry::name)
                        .toList());
    }

    @Test
    void an_ignored_mask_is_named() {
        TrainedModel trained = TrainedModel.MINILM;
        Guarded guarded = Guarded.of(trained, model -> model);
        Map<String, Tensor> unmasked = new HashMap<>(trained.inputs(TOKENS, Long.getLong("seed", 0)));
        unmasked.put(
                "attention_mask",
                Tensor.of(LongStream.generate(() -> 1).limit(TOKENS).toArray(), 1, TOKENS));
        LayerKernel engine = LayerKernel.ofEngine(given -> TrainedModel.run(
                trained.proto(), OptLevel.ALL_OPT, unmasked, guarded.model().outputs()));
        assertThat(
                Checks.run(guarded.inputs(), "fp32", engine).get(0).toString(),
                containsString("It looks like a mask that is ignored"));
    }

    @Test
    void a_copy_makes_the_engine_return_any_value(@TempDir Path folder) throws OrtException {
        Model model = Model.read(TrainedModel.MINILM.file)
                .withOutputs("/encoder/layer.2/output/dense/Add_output_0", "output_0");
        model.write(folder.resolve("copy.onnx"));
        try (ai.onnxruntime.OrtSession session = ai.onnxruntime.OrtEnvironment.getEnvironment()
                .createSession(folder.resolve("copy.onnx").toString())) {
            assertEquals(model.outputs(), List.copyOf(session.getOutputNames()));
        }
        Model copy = Model.read(folder.resolve("copy.onnx"));
        assertThat(Checks.error(() -> copy.write(folder.resolve("./copy.onnx"))), containsString("would be lost"));
    }

    private static List<Stored> files(Map<String, Tensor> inputs) {
        return inputs.values().stream()
                .map(Handles::open)
                .map(each -> Stored.exact("", each.sizes(), each.values(), ElementType.I64))
                .toList();
    }

    private static double bits(List<float[]> results, List<float[]> exact) {
        return ModePlan.bitsOf(Math.sqrt(IntStream.range(0, exact.get(0).length)
                        .mapToDouble(at -> Math.pow(results.get(0)[at] - exact.get(0)[at], 2))
                        .sum()
                / IntStream.range(0, exact.get(0).length)
                        .mapToDouble(at -> Math.pow(exact.get(0)[at], 2))
                        .sum()));
    }

    @Test
    void a_real_run_of_the_plan_keeps_the_bits_that_were_predicted() throws OrtException {
        TrainedModel trained = TrainedModel.MINILM;
        Map<String, Tensor> inputs = trained.inputs(TOKENS, 0);
        FileModel model = FileModel.read(trained.file, List.copyOf(inputs.keySet()), List.of());
        ModePlan plan = Planner.plan(
                new Advisor.Question(Card.H100, 9, List.of(Presets.FP32, Presets.BF16), Optional.empty()),
                model.bind(files(inputs)),
                step -> {});
        Map<String, Integer> cheap = plan.steps().stream()
                .filter(ModePlan.Step::isCheap)
                .collect(Collectors.toMap(ModePlan.Step::name, step -> 8));
        double real = bits(
                TrainedModel.run(trained.narrowed(cheap), OptLevel.ALL_OPT, inputs, model.results()),
                TrainedModel.run(trained.proto(), OptLevel.NO_OPT, inputs, model.results()));
        System.out.println(cheap.size() + " cheap products: predicted " + plan.predicted() + " bits, confirmed "
                + plan.kept() + ", real " + real);
        assertThat(cheap.size(), greaterThanOrEqualTo(10));
        assertTrue(plan.isMet());
        assertThat(real, closeTo(plan.predicted(), 0.3));
    }

    @Test
    void the_quantised_twin_is_measured_and_its_engine_passes() throws OrtException {
        TrainedModel twin = TrainedModel.MINILM_QUANTISED;
        Map<String, Tensor> inputs = twin.inputs(TOKENS, 0);
        FileModel model = FileModel.read(TrainedModel.MINILM.file, List.copyOf(inputs.keySet()), List.of());
        ModePlan plan =
                Twin.measure(model, FileModel.read(twin.file, model.inputs(), List.of()), files(inputs), 1, step -> {});
        double real = bits(
                TrainedModel.run(twin.proto(), OptLevel.NO_OPT, inputs, List.of("last_hidden_state")),
                TrainedModel.run(TrainedModel.MINILM.proto(), OptLevel.NO_OPT, inputs, model.results()));
        System.out.println(plan + "\nONNX Runtime's run keeps " + real);
        assertThat(plan.steps().size(), greaterThanOrEqualTo(36));
        assertThat(plan.kept(), closeTo(real, 0.3));

        Entry entry = Guarded.of(twin, same -> same)
                .check(twin.proto(), OptLevel.ALL_OPT)
                .get(0);
        assertEquals(Outcome.PASSED, entry.outcome(), entry::toString);
    }
}
