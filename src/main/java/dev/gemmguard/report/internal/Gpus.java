package dev.gemmguard.report.internal;

import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Whether a GPU may have computed a result. What is not known rules none out. */
public final class Gpus {
    /** The devices of NVIDIA's driver, of Tegra's, of AMD's, of WSL's and of all others. */
    private static final String[] DEVICES = {"nvidiactl", "nvhost-gpu", "kfd", "dxg", "dri"};

    private Gpus() {}

    static boolean mayBeHere() {
        return !System.getProperty("os.name", "").equals("Linux")
                || Stream.of(DEVICES).anyMatch(device -> Files.exists(Path.of("/dev", device)));
    }

    /** A result that was handed in, or that a backend gave, may come from another machine. */
    public static boolean mayHaveRun(Entry entry, boolean mayBeHere) {
        return !entry.fact(Fact.DEVICE).equals(Fact.CPU)
                && (mayBeHere || !entry.provenance().equals(Provenance.OWN_CODE));
    }
}
