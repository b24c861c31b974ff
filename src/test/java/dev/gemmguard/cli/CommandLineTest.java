package dev.gemmguard.cli;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.matchesPattern;
import static org.hamcrest.Matchers.not;
import static org.hamcrest.Matchers.startsWith;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.array.Npy;
import dev.gemmguard.testing.Attentions;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Kernels;
import dev.gemmguard.testing.Layers;
import dev.gemmguard.testing.Shared;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandLineTest {
    @TempDir
    Path folder;

    private Exit run(String command) {
        return Terminal.run(folder, command);
    }

    private Workload saveOperands() {
        Workload workload = Checks.normal(24, 20, 64);
        workload.a(FP32).write(folder.resolve("a.npy"));
        workload.b(FP32).write(folder.resolve("b.npy"));
        return workload;
    }

    @ParameterizedTest
    @CsvSource({"6,A,A", "6,A,B", "6,Q,A", "18,A,A", "18,A,B", "18,A,Q"})
    void compare_rightly_judges_products_of_real_matrices(int problem, String left, String right) {
        String archive = Shared.path("matrices/carex_" + problem + "_data.npz") + ":";
        String operands = archive + left + " " + archive + right;
        run("emulate --gpu a100 --mode fp32 " + operands + " -o ~/fp32.npy").expect(0);
        run("emulate --gpu a100 --mode tf32 " + operands + " -o ~/tf32.npy").expect(0);
        run("compare --mode fp32 " + operands + " ~/fp32.npy").expect(0);
        run("compare --mode tf32 " + operands + " ~/tf32.npy").expect(0);
        assertEquals(
                "tf32",
                run("compare --json --mode fp32 " + operands + " ~/tf32.npy")
                        .expect(1)
                        .json()
                        .at("/facts/measured")
                        .asText());
    }

    @Test
    void compare_reads_pytorch_s_files_and_says_which_option_fits() {
        String saved = Shared.path("saved-tensors") + "/";
        String layer = saved + "layer.pt:x " + saved + "layer.pt:weight " + saved + "layer.pt:y";
        run("compare --mode bf16-out16 --op linear " + layer).expect(0);
        assertThat(
                run("compare --mode bf16 --op linear " + layer).expect(1).out(),
                containsString("declared bf16, ran bf16-out16"));
        assertThat(
                run("compare --mode bf16-out16 " + layer).expect(2).err(),
                allOf(
                        containsString("x is 2x7x96"),
                        containsString("weight is 20x96"),
                        containsString("They fit with --op linear")));
        run("compare --mode fp32 " + saved + "view-a.pt " + saved + "view-b.pt " + saved + "view-c.pt")
                .expect(0);
    }

    private String save(Layer layer, LayerKernel kernel) {
        LayerInputs inputs = layer.seeded("normal", 0);
        IntStream.range(0, Handles.open(layer).inputs().size())
                .forEach(input -> inputs.get(input, DeclaredMode.of(FP32)).write(folder.resolve(input + ".npy")));
        Tensor.of(
                        Kernel.of(kernel, Handles.open(layer))
                                .compute(Handles.open(inputs).source().inputs(false))
                                .toFloats(),
                        layer.resultSizes())
                .write(folder.resolve("y.npy"));
        return "compare --mode fp32 ~/0.npy ~/1.npy ";
    }

    @Test
    void compare_judges_convolutions_and_attention() {
        Layer conv = Layer.parse("conv:2x3x7x8:4x3x3,padding=2,dilation=1x2,bias,relu");
        String command = save(conv, Layers.dilated(conv, Presets.FP32, Layers.Fault.NONE))
                + "~/y.npy --op conv2d --padding 2 --dilation 1,2 --activation relu";
        run(command + " --bias ~/2.npy").expect(0);
        run(command).expect(1);
        Layer attention = Layer.parse("attention:1x4x9x16:1x2x20x16,causal,scale=0.5,additive-mask");
        command = save(attention, Attentions.tiled(attention, Presets.FP32, 8, Attentions.Fault.NONE))
                + "~/2.npy ~/y.npy --op attention --mask ~/3.npy --causal";
        run(command + " --scale 0.5").expect(0);
        assertThat(run(command).expect(1).out(), containsString("head "));
    }

    @Test
    void compare_tracks_a_golden() {
        Workload workload = saveOperands();
        String command = "compare --json --mode fp32 ~/a.npy ~/b.npy ~/c.npy --golden ~/g --name layer";
        Handles.wrap(
                        Matrix.class,
                        Handles.open(Backends.gemm("ejml", PrecisionMode.FP64)
                                        .multiply(workload.a(FP32), workload.b(FP32)))
                                .stored(false))
                .write(folder.resolve("c.npy"));
        assertThat(run(command).expect(1).out(), containsString("again with --update"));
        run(command + " --update").expect(0);
        assertEquals(
                "passed", run(command).expect(0).json().at("/golden/status").asText());
        Kernels.fp32().multiply(workload.a(FP32), workload.b(FP32)).write(folder.resolve("c.npy"));
        assertThat(
                run(command).expect(1).json().at("/golden/findings/0").asText(),
                startsWith("the RMS relative error grew"));
    }

    @Test
    void the_other_files_settle_whether_a_first_row_is_a_header() {
        Disk.write(folder.resolve("a.csv"), "0,1,2,3\n1.5,2.5,3.5,4.5\n");
        Disk.write(folder.resolve("x.csv"), "0\n1.0\n0.0\n0.0\n2.0\n");
        Disk.write(folder.resolve("y.csv"), "6.0\n10.5\n");
        assertThat(
                run("compare --mode fp32 ~/a.csv ~/x.csv ~/y.csv").expect(0).out(),
                allOf(
                        containsString("2x1x4"),
                        containsString("x.csv: line 1 was taken as a header"),
                        not(containsString("a.csv: line"))));
    }

    @Test
    void emulate_starts_each_chain_from_the_accumulator() {
        Matrix.of(1, 1, new float[] {0x1.8p-12f}).write(folder.resolve("a.npy"));
        Matrix.of(1, 1, new float[] {1}).write(folder.resolve("c.npy"));
        run("emulate --gpu h100 --mode tf32 ~/a.npy ~/a.npy --accumulator ~/c.npy -o ~/d.npy")
                .expect(0);
        assertEquals(1 + 0x1p-23, Matrix.read(folder.resolve("d.npy")).get(0, 0));
    }

    private void saveText(String name, Matrix matrix, String format) {
        Disk.write(
                folder.resolve(name),
                IntStream.range(0, matrix.rows())
                        .mapToObj(row -> Arrays.stream(Handles.open(matrix).row(row))
                                .mapToObj(value -> String.format(Locale.ROOT, format, value))
                                .collect(Collectors.joining(",", "", "\n")))
                        .collect(Collectors.joining()));
    }

    @Test
    void nine_digits_give_the_binary_verdict_and_too_few_are_not_blamed_on_the_kernel() {
        Workload workload = saveOperands();
        Matrix product = Kernels.fp32().multiply(workload.a(FP32), workload.b(FP32));
        product.write(folder.resolve("c.npy"));
        saveText("a.csv", workload.a(FP32), "%.8e");
        saveText("c.csv", product, "%.9g");
        assertEquals(
                run("compare --json --mode fp32 ~/a.npy ~/b.npy ~/c.npy")
                        .expect(0)
                        .json()
                        .get("figures"),
                run("compare --json --mode fp32 ~/a.csv ~/b.npy ~/c.csv")
                        .expect(0)
                        .json()
                        .get("figures"));
        for (String format : List.of("%.5g", "%.3f", "%.0f")) {
            saveText("c.csv", product, format);
            assertThat(
                    run("compare --mode fp32 ~/a.npy ~/b.npy ~/c.csv").expect(2).err(),
                    containsString("c.csv: too few digits to judge fp32"));
        }
        saveText("c.csv", Kernels.emulated(TF32).multiply(workload.a(FP32), workload.b(FP32)), "%.6g");
        assertThat(
                run("compare --mode fp32 ~/a.npy ~/b.npy ~/c.csv").expect(1).out(),
                containsString("It looks like tf32"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            compare --mode fp32 ~/a.npy ~/a.npy ~/b.npy            | A's columns must equal B's rows
            compare --mode fp32 ~/a.npy ~/b.npy ~/b.npy            | b.npy is 64x20, but
            compare --mode fp32 ~/a.npy ~/b.npy ~/none.npy         | none.npy: no such file
            compare --mode fp33 ~/a.npy ~/b.npy ~/b.npy            | did you mean 'fp32'?
            emulate --gpu v100 --mode tf32 ~/a.npy ~/b.npy -o ~/d.npy | the v100 has no tf32 tensor cores
            check --backend ejlm --reports ~                       | did you mean 'ejml'?
            check --backend ejml --mode tf32 --reports ~           | nothing was checked
            check --profile lax --reports ~                        | unknown profile 'lax'
            probe --backend ejml --mode bf16 --shape 8x8x8         | ejml has no bf16 mode
            probe verify ~                                         | probe.json: no such file
            time ejml ejml:fp32 --shape 8x8x8                      | is not of the form BACKEND:MODE
            report ~                                               | run.json: no such file
            chek                                                   | did you mean 'check'?
            """)
    void what_cannot_run_exits_with_2_and_one_message(String command, String message) {
        saveOperands();
        Exit exit = run(command + " --json").expect(2);
        assertThat(exit.err(), allOf(containsString(message), not(containsString("\tat "))));
        assertEquals("error", exit.json().get("status").asText());
    }

    @Test
    void output_that_cannot_be_written_is_no_pass() {
        PrintWriter closed = new PrintWriter(new StringWriter());
        closed.close();
        assertEquals(2, Main.run(closed, new PrintWriter(new StringWriter()), "doctor", "--json"));
    }

    @Test
    void a_check_that_cannot_run_leaves_no_green_report() {
        run("check --backend ejml --case normal-64x64x64 --reports ~/r").expect(0);
        run("check --backend ejml --profile nonesuch --reports ~/r").expect(2);
        assertThat(
                Disk.read(folder.resolve("r/error-budget.md")),
                allOf(containsString("**failed**"), containsString("nonesuch")));
    }

    @Test
    void a_job_too_large_for_the_heap_is_refused_with_the_size_that_it_needs() {
        Disk.write(folder.resolve("big.mtx"), "%%MatrixMarket matrix coordinate real general\n9000 9000 0\n");
        Exit exit = Exit.ofJava(
                        folder,
                        Map.of(),
                        List.of("-Xmx256m"),
                        Main.class,
                        "compare",
                        "--mode",
                        "fp32",
                        "big.mtx",
                        "big.mtx",
                        "big.mtx")
                .expect(2);
        assertThat(
                exit.err(),
                matchesPattern(
                        "gemmguard: comparing .*the largest is big.mtx. needs about \\d+ MiB .* -Xmx\\d+m .*\n"));
    }

    private void fillIn(String name, Operation operation, Gemm gemm) {
        for (Path a : Disk.list(folder.resolve(name), ".a.npy")) {
            Function<String, Path> sibling = operand -> Path.of(a.toString().replace(".a.npy", "." + operand + ".npy"));
            Matrix product = operation
                    .loweredOnto(gemm)
                    .multiply(
                            Handles.wrap(
                                    Matrix.class,
                                    TensorFiles.open(a, null).load().values()),
                            Handles.wrap(
                                    Matrix.class,
                                    TensorFiles.open(sibling.apply("b"), null)
                                            .load()
                                            .values()));
            Npy.write(
                    sibling.apply("c"),
                    Handles.open(product),
                    Handles.open(operation).resultSizes());
        }
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "20x12x70|float32|tf32|1",
                "20x12x70|float64|fp64|0",
                "conv:1x8x7x7:6x3x3,padding=1,nhwc|float32|fp16-out16|1",
                "batch:2x8x8x32|float32|fp32|0"
            })
    void an_exported_probe_names_the_arithmetic_of_its_products(String shape, String dtype, String mode, int status) {
        run("probe export ~/p --shape " + shape + " --dtype " + dtype).expect(0);
        fillIn("p", Operation.parse(shape), Kernels.emulated(PrecisionMode.parse(mode)));
        assertEquals(
                mode,
                run("probe verify ~/p --json").expect(0).json().get("mode").asText());
        run("probe verify ~/p --expect fp32").expect(status);
    }

    @Test
    void missing_stale_and_wrongly_shaped_products_are_clear_errors() {
        run("probe export ~/p --shape 20x12x70").expect(0);
        assertThat(run("probe verify ~/p").expect(2).err(), containsString("13 products missing: bits-a.c.npy"));
        fillIn("p", Shape.of(20, 12, 70), Kernels.fp32());
        run("probe export ~/p --shape 20x12x70").expect(0);
        assertThat(run("probe verify ~/p").expect(2).err(), containsString(".c.npy: stale"));
        fillIn("p", Shape.of(20, 12, 70), Kernels.fp32());
        Handles.wrap(
                        Matrix.class,
                        Handles.open(Matrix.read(folder.resolve("p/product.c.npy")))
                                .transposed())
                .write(folder.resolve("p/product.c.npy"));
        assertThat(
                run("probe verify ~/p").expect(2).err(),
                containsString("product.c.npy: wrongly shaped: it is [12, 20]"));
        Matrix.of(1, 1, new float[1]).write(folder.resolve("p/bits-a.a.npy"));
        assertThat(run("probe verify ~/p").expect(2).err(), containsString("bits-a.a.npy: stale or changed"));
    }

    @Test
    void probe_time_contract_and_doctor_print_their_json_keys() {
        assertEquals(
                "bf16",
                run("probe --backend emulated-b200 --mode bf16 --shape 16x16x64 --expect tf32 --json")
                        .expect(1)
                        .json()
                        .get("mode")
                        .asText());
        JsonNode timed = run("time ejml:fp32 ejml:fp64 --shape 8x8x8 --limit 0.2 --sweep --json")
                .expect(0)
                .json();
        assertThat(timed.get("verdict").asText(), matchesPattern("faster|slower|same|inconclusive"));
        assertEquals(2, timed.get("sweep").size());
        assertEquals("skipped", timed.get("status").asText());
        assertThat(
                run("time ejml:fp32 emulated-a100:fp32 --shape 8x8x8 --limit 0.1 --profile strict --sweep")
                        .expect(0)
                        .out(),
                allOf(
                        containsString("says nothing about any card"),
                        containsString("not a card's"),
                        not(containsString(" pay"))));
        assertEquals(
                3,
                run("contract --backend ejml --with repeatable --json")
                        .expect(0)
                        .json()
                        .get("passed")
                        .asInt());
        assertEquals(
                "ejml",
                run("doctor --json").expect(0).json().at("/backends/0/name").asText());
    }

    @Test
    void a_user_s_back_end_plugs_in_by_class_path_and_its_silent_default_is_caught() {
        Disk.write(
                folder.resolve("plugin/META-INF/services/" + Backend.class.getName()), SilentBackend.class.getName());
        Exit exit =
                run("check --classpath ~/plugin --backend silent --shape 16x16x32 --no-golden --no-timing --reports ~/r")
                        .expect(1);
        assertThat(
                exit.out(),
                allOf(
                        containsString("probe failed: silent, fp32, untouched"),
                        containsString("tf32 did not engage"),
                        containsString("--case untouched"),
                        containsString("--classpath")));
    }

    @Test
    void what_was_asked_for_and_not_done_is_shown() {
        Disk.write(
                folder.resolve("p.toml"),
                "[[override]]\nreason = \"typo\"\nbackend = \"ejlm\"\nmax-absolute = 1e-12\n");
        assertThat(
                run("check --backend ejml --mode fp32,tf32 --shape 4x4x4 --no-golden --no-timing --profile ~/p.toml --reports ~/r")
                        .expect(0)
                        .out(),
                allOf(
                        containsString("ejml tf32: it has no such mode"),
                        containsString("unknown back end 'ejlm'; did you mean 'ejml'?")));
    }

    @Test
    void a_run_that_meets_a_damaged_golden_leaves_a_red_report() {
        Disk.write(folder.resolve("g/ejml.golden"), "damaged");
        run("check --backend ejml --shape 4x4x4 --values normal --golden ~/g --no-timing --reports ~/r")
                .expect(2);
        assertEquals(Status.FAILED, RunJson.read(folder.resolve("r/run.json")).status());
    }

    @Test
    void no_output_depends_on_the_locale() {
        String command = "check --backend ejml --shape 8x8x8 --no-golden --no-timing --reports ~/r";
        Locale usual = Locale.getDefault();
        String expected = run(command).expect(0).out();
        try {
            for (String tag : List.of("de-DE", "tr-TR", "ar-EG")) {
                Locale.setDefault(Locale.forLanguageTag(tag));
                assertEquals(expected, run(command).out());
            }
        } finally {
            Locale.setDefault(usual);
        }
    }

    @Test
    void report_merges_runs_and_shows_them_side_by_side() {
        run("check --backend ejml --shape 8x8x8 --no-golden --no-timing --environment old --reports ~/one")
                .expect(0);
        run("check --backend ejml --shape 8x8x4096 --no-golden --no-timing --environment new --profile pytorch --reports ~/two")
                .expect(1);
        assertThat(
                run("report ~/one ~/two -o ~/both").expect(1).out(),
                allOf(containsString("old: measured"), containsString("new: measured"), containsString("FAILED")));
        Function<String, Integer> entries = name ->
                RunJson.read(folder.resolve(name + "/run.json")).entries().size();
        assertEquals(entries.apply("one") + entries.apply("two"), entries.apply("both"));
        assertThat(run("report ~/one ~/two -o ~/one").expect(2).err(), containsString("which would be lost"));
    }

    @Test
    void a_check_that_decides_no_result_does_not_pass() {
        assertThat(
                run("check --backend emulated-h100 --mode bf16-out16+acc=bf16 --values positive --shape 4x4x65536 --no-golden --no-timing --reports ~/reports")
                        .expect(2)
                        .err(),
                containsString("no result was decided"));
    }

    @Test
    void goldens_under_a_label_are_not_skipped_for_want_of_it() {
        String check =
                "check --backend openblas --mode fp32 --values normal --shape 4x4x4 --no-timing --golden ~/golden --reports ~/reports";
        Shared.require(Backends.named("openblas").unavailable().isEmpty(), "OpenBLAS does not load here");
        run(check).expect(0);
        run(check + " --environment ci --update").expect(0);
        assertThat(run(check).expect(1).out(), containsString("it has goldens under ci"));
    }

    @Test
    void control_characters_in_a_name_do_not_reach_markdown() {
        Ledger ledger = new Ledger();
        ledger.addError("red\u001b[31m", new GemmGuardException("bell\u0007"));
        new ReportFolder(folder).write(Run.of(Settings.USUAL, ledger), List.of());
        assertThat(Disk.read(folder.resolve(ReportFolder.MARKDOWN)), matchesPattern("[^\\x1b\\x07]*red[^\\x1b\\x07]*"));
    }
}
