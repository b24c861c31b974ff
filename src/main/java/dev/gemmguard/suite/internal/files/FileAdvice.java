package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Matmul;
import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.ProductRows;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Advice on operands that come as files, or as tensors from Python. */
public final class FileAdvice {
    private static final int SEEDED_TOKENS = 64;

    private FileAdvice() {}

    /** A lone file is a linear layer's weight, which gets seeded activations. */
    public static Advised of(Advisor.Question question, OperationRow op, List<MatrixFile> files) {
        if (!op.equals(ProductRows.MATMUL) && !op.equals(ProductRows.LINEAR)) {
            throw new GemmGuardException("advice takes --op matmul or linear");
        }
        Memory.require(
                3 * files.stream().mapToLong(MatrixFile::bytes).sum(),
                "advising on " + files.get(0).label());
        List<Stored> stored = files.stream().map(MatrixFile::load).toList();
        Advised advised =
                stored.size() == 1 ? ofWeight(question, stored.get(0).matrix()) : ofPair(question, op, stored);
        for (Stored file : stored) {
            if (looksLikeCodes(file.values())) {
                advised = advised.noting(
                        file.label() + " holds whole numbers within 8 bits, which are taken as its values."
                                + " If they are codes, name a checkpoint's layer without '.weight', so that its scales apply");
            }
        }
        return advised;
    }

    private static boolean looksLikeCodes(Dense values) {
        return !(values instanceof Scaled)
                && values.find(value -> !Code.isByte(value)) < 0
                && values.find(value -> Math.abs(value) > 1) >= 0;
    }

    private static Advised ofWeight(Advisor.Question question, Dense weight) {
        Dense x = Lowering.plain(SEEDED_TOKENS, 1, weight.columns())
                .draw("normal", 0, false)
                .get(0);
        return Advisor.advise(
                        question,
                        Matmul.linear(
                                List.of(SEEDED_TOKENS, weight.columns()), List.of(weight.rows(), weight.columns())),
                        List.of(x, weight))
                .noting(
                        "x is seeded normal values. Real activations have outliers that cost the quantised modes more, so give yours too");
    }

    private static Advised ofPair(Advisor.Question question, OperationRow op, List<Stored> pair) {
        Computation product = product(op, pair);
        return Advisor.advise(
                question,
                product,
                IntStream.range(0, 2)
                        .mapToObj(input -> Shaped.of(
                                        product.inputs().get(input).sizes(),
                                        pair.get(input).values())
                                .values())
                        .toList());
    }

    private static Computation product(OperationRow op, List<Stored> pair) {
        try {
            return FileLayer.of(op, Map.of(), FileScales.NONE).build(pair);
        } catch (GemmGuardException misfit) {
            boolean isLinear = op.equals(ProductRows.LINEAR);
            FileLayer other =
                    FileLayer.of(isLinear ? ProductRows.MATMUL : ProductRows.LINEAR, Map.of(), FileScales.NONE);
            try {
                other.build(pair);
            } catch (GemmGuardException alsoMisfit) {
                throw misfit;
            }
            throw new GemmGuardException(
                    misfit.getMessage() + "\nThey fit with --op " + other + " (in Python, linear="
                            + (isLinear ? "False" : "True") + ").",
                    misfit);
        }
    }
}
