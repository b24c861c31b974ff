package dev.gemmguard.backend.internal.cuda;

import com.google.common.base.Suppliers;
import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.internal.ClassPath;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import java.io.File;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Works out, once, what stands between this JVM and cuBLAS. This class loads without JCuda. */
public final class CudaSetup {
    private static final Map<Integer, Optional<String>> PROBLEMS = new ConcurrentHashMap<>();
    private static final Supplier<Optional<String>> LIBRARY_PROBLEM = Suppliers.memoize(CudaSetup::findLibraryProblem);

    private CudaSetup() {}

    /** The one place that chooses the device: by the settings of the run under way. It is -1 where they name no CUDA card. */
    static int device() {
        String name = Scope.current().settings().get(Setting.DEVICE).replaceFirst("^cuda:?", "0");
        return name.matches("\\d+") ? Integer.parseInt(name) : -1;
    }

    public static Optional<String> problem() {
        return LIBRARY_PROBLEM
                .get()
                .or(() -> PROBLEMS.computeIfAbsent(device(), unused -> {
                    try {
                        if (device() < 0) {
                            return Optional.of("the chosen device is no CUDA card");
                        }
                        CudaDevice.chosen();
                        return Optional.empty();
                    } catch (GemmGuardException e) {
                        return Optional.of(String.valueOf(e.getMessage()));
                    }
                }));
    }

    private static Optional<String> findLibraryProblem() {
        String system = System.getProperty("os.name", "");
        String architecture = System.getProperty("os.arch", "");
        boolean windows = system.startsWith("Windows");
        if (!(windows || system.equals("Linux")) || !architecture.matches("amd64|x86_64")) {
            return Optional.of("unsupported platform: JCuda has natives for x86-64 Linux and Windows, and this is "
                    + system + " " + architecture + ". Use an emulated card, or 'probe export'");
        }
        if (!ClassPath.has("jcuda.driver.JCudaDriver") || !ClassPath.has("jcuda.jcublas.JCublas2")) {
            return Optional.of(
                    "JCuda is not on the class path; add org.jcuda:jcuda and org.jcuda:jcublas 12.6.0 with their natives, as docs/gpu-ci.md shows");
        }
        String classifier = windows ? "windows-x86_64" : "linux-x86_64";
        if (Stream.of("JCudaDriver", "JCublas2")
                .anyMatch(name -> CudaSetup.class.getResource("/lib/" + (windows ? "" : "lib") + name + "-12.6.0-"
                                + classifier + (windows ? ".dll" : ".so"))
                        == null)) {
            return Optional.of(
                    "the JCuda natives are missing; add org.jcuda:jcuda-natives and org.jcuda:jcublas-natives 12.6.0 with the classifier "
                            + classifier);
        }
        return load(
                        "jcuda.driver.JCudaDriver",
                        () ->
                                "no NVIDIA driver was found; install it, and in a container pass the GPU through (docker run --gpus all)")
                .or(() -> load("jcuda.jcublas.JCublas2", () -> missingCublas(windows)));
    }

    private static Optional<String> load(String className, Supplier<String> missingDependency) {
        try {
            Class.forName(className);
            return Optional.empty();
        } catch (ClassNotFoundException | LinkageError e) {
            // JCuda buries the loader's reason in a message of many lines.
            String message = String.valueOf(e.getMessage());
            boolean missing = !(e instanceof UnsatisfiedLinkError)
                    || Pattern.compile("lib(cuda|cublas|cublasLt)\\.so|dependent libraries")
                            .matcher(message)
                            .find();
            return Optional.of(
                    missing
                            ? missingDependency.get()
                            : "JCuda's unpacked natives did not load; delete the *JCu* libraries in "
                                    + System.getProperty("java.io.tmpdir") + ", and check that it allows execution");
        }
    }

    private static String missingCublas(boolean windows) {
        String variable = windows ? "PATH" : "LD_LIBRARY_PATH";
        Stream<String> folders = Stream.concat(
                Pattern.compile(File.pathSeparator)
                        .splitAsStream(Objects.requireNonNullElse(System.getenv(variable), "")),
                // The loader searches the system's folders after those of the variable.
                Stream.concat(
                        Stream.of("CUDA_HOME", "CUDA_PATH")
                                .flatMap(name -> Stream.ofNullable(System.getenv(name)))
                                .map(home -> home + (windows ? "/bin" : "/lib64")),
                        Stream.of("/usr/local/cuda/lib64", "/usr/lib/x86_64-linux-gnu", "/usr/lib64")));
        return folders.filter(folder -> new File(folder, windows ? "cublas64_13.dll" : "libcublas.so.13").exists())
                .findFirst()
                .map(folder -> "only cuBLAS 13 was found (in " + folder
                        + "), and JCublas needs cuBLAS 12; install that beside it, as a link will not do, and add its folder to "
                        + variable + ". Or reach cuBLAS 13 through PyTorch, with the back end torch")
                .orElse("cuBLAS 12 was not found; install it and add its folder to " + variable);
    }
}
