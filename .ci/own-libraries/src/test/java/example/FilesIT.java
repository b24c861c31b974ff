package example;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.timing.Timing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.ejml.dense.row.CommonOps_FDRM;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reaches the libraries that the example does not, and the project's own EJML. */
class FilesIT {
    @Test
    void readsQuotedTextAndTimes(@TempDir Path folder) throws IOException {
        Matrix read = Matrix.read(Files.writeString(folder.resolve("m.csv"), "\"a\",\"b\"\n\"1.5\",2\n3,4.25\n"));
        Gemm gemm = Gemm.ofEjmlFloats(CommonOps_FDRM::mult);
        GemmGuard.configured().check("files", gemm, PrecisionMode.FP64, Workload.of("read", read, read)).assertPassed();
        Timing.compare(gemm, gemm, Shape.of(8, 8, 8));
    }
}
