package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Makes a case and its result from files. */
public final class FileCheck {
    private FileCheck() {}

    /** The files are the operands, any bias or mask, and last the result. */
    public static FileOperation.Fitted fit(Session session, FileOperation layer, List<MatrixFile> files) {
        boolean full = session.settings.isOn(Setting.FULL);
        String label = files.stream().map(MatrixFile::label).collect(Collectors.joining(", ")) + " (the largest is "
                + Collections.max(files, Comparator.comparingLong(MatrixFile::bytes))
                        .label() + ")";
        long bytes = files.stream().mapToLong(MatrixFile::bytes).sum();
        Memory.require(bytes, "comparing " + label);
        FileOperation.Fitted fitted = layer.fit(loadTogether(layer, files));
        Memory.require(bytes + Expectation.heapBytes(fitted.computation(), full), "comparing " + label);
        return fitted;
    }

    /** A bad file gives the error that it would give if they were read in turn. */
    private static List<Stored> loadTogether(FileOperation layer, List<MatrixFile> files) {
        return files.parallelStream()
                .<Supplier<Stored>>map(file -> {
                    try {
                        Stored stored = layer.load(file);
                        return () -> stored;
                    } catch (GemmGuardException e) {
                        return () -> {
                            throw e;
                        };
                    }
                })
                .toList()
                .stream()
                .map(Supplier::get)
                .toList();
    }
}
