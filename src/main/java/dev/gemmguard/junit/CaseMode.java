package dev.gemmguard.junit;

import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import java.util.List;
import java.util.Optional;
import org.opentest4j.TestAbortedException;

/** The mode that a test declares. Without one, a kernel over doubles is held to fp64, and any other to fp32. */
record CaseMode(Optional<DeclaredMode> declared, Settings settings) {
    /** Those of a test's modes that the settings select. */
    static List<CaseMode> selected(List<DeclaredMode> declared, Settings settings) {
        if (!declared.isEmpty()) {
            return declared.stream()
                    .filter(mode -> settings.selects(Handles.open(mode)))
                    .map(mode -> new CaseMode(Optional.of(mode), settings))
                    .toList();
        }
        boolean maySelect =
                settings.selects(Handles.open(byArrays(false))) || settings.selects(Handles.open(byArrays(true)));
        return maySelect ? List.of(new CaseMode(Optional.empty(), settings)) : List.of();
    }

    private static DeclaredMode byArrays(boolean takesDoubles) {
        return DeclaredMode.of(takesDoubles ? PrecisionMode.FP64 : PrecisionMode.FP32);
    }

    /** Before any kernel is known. */
    DeclaredMode usual() {
        return declared.orElse(byArrays(false));
    }

    DeclaredMode of(Gemm kernel) {
        return of(Kernel.of(kernel).takesDoubles());
    }

    DeclaredMode of(LayerKernel kernel, Layer layer) {
        return of(Handles.open(kernel).apply(Handles.open(layer)).takesDoubles());
    }

    private DeclaredMode of(boolean takesDoubles) {
        DeclaredMode mode = declared.orElse(byArrays(takesDoubles));
        if (!settings.selects(Handles.open(mode))) {
            throw new TestAbortedException(
                    Setting.MODE.key() + " does not select " + mode + ", which this kernel is held to");
        }
        return mode;
    }

    /** The name that JUnit shows for a case. */
    String title(Object caseName) {
        return declared.map(mode -> mode + " ").orElse("") + caseName;
    }
}
