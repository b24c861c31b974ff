package dev.gemmguard.backend;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.allOf;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.not;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import dev.gemmguard.cli.Main;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.testing.Exit;
import dev.gemmguard.testing.Shared;
import dev.gemmguard.testing.Slow;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Drives the real JCuda natives, in forked JVMs, against the stand-in libraries in src/test/c. */
class CublasTest {
    private static final String NO_LEAKS = "stand-in leaks: 0 allocations, 0 events, 0 handles";

    @TempDir
    static Path libraries;

    @TempDir
    Path folder;

    @BeforeAll
    static void buildStandIns() throws IOException {
        assumeTrue(
                System.getProperty("os.name").equals("Linux")
                        && System.getProperty("os.arch").equals("amd64"),
                "the stand-ins need x86-64 Linux");
        Shared.require(Shared.program("cc").isPresent(), "there is no C compiler to build the stand-ins with");
        // JCublas asks for its symbols by version.
        Disk.write(libraries.resolve("versions"), "libcublas.so.12 { global: cublas*; local: *; };\n");
        compile("stand_in_cuda.c", "libcuda.so.1", "-pthread");
        compile("stand_in_cublas.c", "libcublas.so.12", "-Wl,--version-script=versions", "./libcuda.so.1", "-lm");
        for (String variant : List.of("driver-only", "cublas13")) {
            Files.copy(
                    libraries.resolve("libcuda.so.1"),
                    Files.createDirectory(libraries.resolve(variant)).resolve("libcuda.so.1"));
        }
        Files.copy(libraries.resolve("libcublas.so.12"), libraries.resolve("cublas13/libcublas.so.13"));
    }

    private static void compile(String source, String library, String... more) {
        List<String> command = new ArrayList<>(List.of(
                "cc",
                "-O3",
                "-march=native",
                "-Wall",
                "-shared",
                "-fPIC",
                "-Wl,-soname," + library,
                "-o",
                library,
                Path.of("src/test/c", source).toAbsolutePath().toString()));
        command.addAll(List.of(more));
        Exit.of(libraries, Map.of(), command).expect(0);
    }

    private Exit run(Class<?> main, String settings, String arguments) {
        Map<String, String> environment = new HashMap<>(Map.of("LD_LIBRARY_PATH", libraries.toString()));
        Pattern.compile(" ")
                .splitAsStream(settings)
                .filter(setting -> !setting.isEmpty())
                .forEach(setting -> environment.put(setting.replaceFirst("=.*", ""), setting.replaceFirst(".*?=", "")));
        return Exit.ofJava(
                ownFolder(),
                environment, // Only the whole suite runs long enough to repay the optimising compiler.
                arguments.contains("--update") ? List.of("-XX:TieredStopAtLevel=4") : List.of(),
                main,
                arguments.split(" ", -1));
    }

    /** JCuda unpacks its natives under fixed names, so JVMs that run at once cannot share a folder. */
    private Path ownFolder() {
        try {
            return Files.createTempDirectory(folder, "jvm");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Exit gemmguard(String settings, String arguments) {
        return run(Main.class, settings, arguments);
    }

    @Test
    @Slow
    void the_whole_suite_passes_labelled_and_records_no_baseline() {
        Exit exit = gemmguard(
                        "",
                        "check --backend cublas,cublas-pedantic --update --environment card --json --golden "
                                + folder.resolve("golden"))
                .expect(0);
        List<JsonNode> results = exit.json().get("results").valueStream().toList();
        assertEquals(
                Set.of("stand-in"),
                results.stream().map(result -> result.get("origin").asText()).collect(Collectors.toSet()));
        // The five cancelling cases do not run with 16-bit sums.
        assertEquals(
                10 * 27 - 5,
                results.stream()
                        .filter(result -> result.get("kind").asText().equals("budget"))
                        .count());
        results.stream()
                .filter(result -> result.get("kind").asText().equals("probe"))
                .forEach(probe -> assertEquals(probe.get("mode"), probe.at("/facts/measured")));
        results.stream()
                .filter(result -> result.get("kind").asText().equals("timing"))
                .forEach(timing -> assertEquals("skipped", timing.get("status").asText()));
        assertThat(
                exit.out(),
                allOf(
                        containsString("the control did use it"),
                        containsString("FP8 needs cuBLASLt"),
                        containsString(
                                "GemmGuard stand-in 0 (device 0, compute capability 8.0), driver for CUDA 12.6, cuBLAS 12.6.4")));
        assertThat(exit.err(), containsString(NO_LEAKS));
        assertFalse(Files.exists(folder.resolve("golden")));
    }

    @Test
    void forced_tf32_turns_fp32_red_but_not_pedantic_math() {
        Exit exit = gemmguard(
                        "STAND_IN_TF32_FROM=1 NVIDIA_TF32_OVERRIDE=1",
                        "check --backend cublas,cublas-pedantic --mode fp32 --shape 32x32x64 --no-timing --verbose")
                .expect(1);
        assertThat(
                exit.out(),
                allOf(
                        containsString("declared fp32, ran tf32: both inputs keep 11 of 24 bits"),
                        containsString("NVIDIA_TF32_OVERRIDE=1 (")));
        assertTrue(exit.out().lines().anyMatch(line -> line.matches("cublas-pedantic .* passed")));
    }

    @Test
    @Slow
    void handles_contexts_threads_events_and_the_contract_work_through_the_library() {
        Exit exit = run(CublasScenario.class, "STAND_IN_EVENT_MILLISECONDS=250", "all")
                .expect(0);
        assertThat(exit.err(), containsString(NO_LEAKS));
    }

    @ParameterizedTest
    @CsvSource({
        "cuMemAlloc:3,CUDA_ERROR_OUT_OF_MEMORY",
        "cuMemcpyHtoD:2,cuMemcpyHtoD failed",
        "cuMemcpyDtoH:1,cuMemcpyDtoH failed",
        "cuCtxSynchronize:2,CUDA_ERROR_LAUNCH_FAILED",
        "cublasCreate:2,CUBLAS_STATUS_ALLOC_FAILED",
        "cublasSetMathMode:1,cublasSetMathMode failed",
        "gemm:1,CUBLAS_STATUS_EXECUTION_FAILED",
        "cuEventCreate:2,cuEventCreate failed"
    })
    void a_failed_call_is_named_and_leaks_nothing(String fault, String message) {
        Exit exit = run(CublasScenario.class, "STAND_IN_FAIL=" + fault, "once").expect(1);
        assertThat(exit.err(), allOf(containsString(message), containsString(NO_LEAKS)));
    }

    @Test
    void another_device_can_be_chosen_and_its_missing_modes_say_why() {
        assertThat(
                gemmguard("", "probe --backend cublas --device 1 --mode tf32 --shape 8x8x8")
                        .expect(2)
                        .err(),
                containsString("tf32 needs compute capability 8.0, and this card has 7.0"));
        assertThat(
                gemmguard("", "doctor --device 2").expect(0).out(),
                containsString("there is no device 2: the driver sees 2 cards"));
        assertThat(
                run(CublasScenario.class, "JAVA_TOOL_OPTIONS=-Dgemmguard.device=1", "once")
                        .expect(1)
                        .err(),
                containsString("this card has 7.0"));
    }

    @Test
    @Slow
    void each_obstacle_has_its_own_message_and_no_stack_trace() {
        assumeTrue(
                Backends.named("cublas").unavailable().orElse("").startsWith("no NVIDIA driver"),
                "this machine has a real driver, which cannot be hidden");
        String command = "check --backend cublas";
        Map<String, Supplier<Exit>> exits = new LinkedHashMap<>();
        exits.put("no NVIDIA driver was found", () -> gemmguard("LD_LIBRARY_PATH=" + folder, "check --require cublas"));
        exits.put(
                "cuBLAS 12 was not found",
                () -> gemmguard("LD_LIBRARY_PATH=" + libraries.resolve("driver-only"), command));
        exits.put(
                "only cuBLAS 13 was found",
                () -> gemmguard("LD_LIBRARY_PATH=" + libraries.resolve("cublas13"), command));
        exits.put("only the toolkit's stub", () -> gemmguard("STAND_IN_INIT_STATUS=34", command));
        exits.put("the driver sees no card", () -> gemmguard("STAND_IN_INIT_STATUS=100", command));
        exits.put(
                "unsupported platform",
                () -> Exit.ofJava(folder, Map.of(), List.of("-Dos.arch=aarch64"), Main.class, command.split(" ", -1)));
        exits.put("the JCuda natives are missing", () -> without("-natives-", command));
        exits.put("JCuda is not on the class path", () -> without("jcu", command));
        exits.put("OpenBLAS is not on the class path", () -> without("openblas", "check --backend openblas"));
        exits.put("the OpenBLAS natives did not load", () -> without("linux-x86_64", "check --backend openblas"));
        exits.entrySet().parallelStream()
                .forEach(exit -> assertThat(
                        exit.getValue().get().expect(2).err(),
                        allOf(containsString(exit.getKey()), not(containsString("\tat ")))));
    }

    private Exit without(String jars, String command) {
        String classPath = Pattern.compile(":")
                .splitAsStream(System.getProperty("java.class.path"))
                .filter(entry -> !new File(entry).getName().contains(jars))
                .collect(Collectors.joining(":"));
        return Exit.ofJava(
                folder,
                Map.of(),
                List.of("-cp", classPath, "-Dorg.bytedeco.javacpp.cachedir=" + folder),
                Main.class,
                command.split(" ", -1));
    }

    @Test
    @Slow
    void bf16x9_is_offered_where_the_library_and_the_card_allow() {
        String command = "check --backend cublas --mode bf16x9 --shape 8x8x32 --no-timing";
        String able = "STAND_IN_CUBLAS_VERSION=120901 STAND_IN_MAJOR=10";
        gemmguard(able + " CUBLAS_EMULATION_STRATEGY=eager", command).expect(0);
        assertThat(gemmguard(able, command).expect(2).err(), containsString("CUBLAS_EMULATION_STRATEGY=eager"));
        for (String settings : List.of("STAND_IN_MAJOR=10", "STAND_IN_CUBLAS_VERSION=120901")) {
            assertThat(
                    gemmguard(settings, command).expect(2).err(),
                    containsString("needs cuBLAS 12.9 or later, and compute capability 10.0"));
        }
    }

    @Test
    void a_reason_is_given_also_with_jcudas_exceptions_on() {
        assertThat(
                run(CublasScenario.class, "STAND_IN_INIT_STATUS=100", "exceptions")
                        .expect(0)
                        .out(),
                containsString("the driver sees no card"));
        assertThat(
                run(CublasScenario.class, "STAND_IN_FAIL=cublasCreate:1", "exceptions")
                        .expect(0)
                        .out(),
                allOf(
                        containsString("cublasCreate failed with CUBLAS_STATUS_ALLOC_FAILED"),
                        containsString("driver for CUDA 12.6 and cuBLAS 12.6.4. Update the driver")));
    }

    @Test
    void cublas_13_is_found_beside_a_library_path() throws IOException {
        Files.copy(
                libraries.resolve("libcublas.so.12"),
                Files.createDirectory(folder.resolve("lib64")).resolve("libcublas.so.13"));
        assertThat(
                gemmguard(
                                "LD_LIBRARY_PATH=" + libraries.resolve("driver-only") + " CUDA_HOME=" + folder,
                                "check --backend cublas")
                        .expect(2)
                        .err(),
                allOf(containsString("only cuBLAS 13 was found"), containsString("the back end torch")));
    }
}
