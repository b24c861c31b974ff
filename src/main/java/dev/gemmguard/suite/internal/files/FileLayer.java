package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.product.ComplexProduct;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.table.InputTensors;
import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.Option;
import dev.gemmguard.operation.internal.table.Options;
import dev.gemmguard.operation.internal.table.ProductRows;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** An operation of the table, with the options of a command or a request. The scales are those of the first two inputs. */
public record FileLayer(OperationRow row, Options options, List<FileScales> scales) implements FileOperation {
    public static FileLayer of(OperationRow row, Map<String, String> options, List<FileScales> scales) {
        return new FileLayer(row, row.read(Option.Front.TENSORS, options), scales);
    }

    @Override
    public Fitted fit(List<Stored> files) {
        requireCount(files);
        Fitted fitted = fitShapes(files);
        if (scales.equals(FileScales.NONE)) {
            return fitted;
        }
        if (Lowering.inside(fitted.computation()).isEmpty()) {
            throw new GemmGuardException(this + " takes no --a-scale or --b-scale");
        }
        List<Dense> inputs = new ArrayList<>(fitted.inputs());
        boolean rowsOfBRunAlongK = !row.equals(ProductRows.MATMUL);
        inputs.set(0, scales.get(0).apply(inputs.get(0), files.get(0).label(), true));
        inputs.set(1, scales.get(1).apply(inputs.get(1), files.get(1).label(), rowsOfBRunAlongK));
        return new Fitted(fitted.computation(), inputs, fitted.results(), fitted.files());
    }

    private void requireCount(List<Stored> files) {
        List<String> inputs = new ArrayList<>(row.tensorForm().operands());
        options.inputs().forEach(option -> inputs.add(option.name()));
        List<String> results = row.tensorForm().results();
        if (files.size() != inputs.size() + results.size()) {
            throw new GemmGuardException(this + " takes " + String.join(", ", inputs) + " and then "
                    + String.join(", ", results) + ", but got " + Text.count(files.size(), "tensor"));
        }
    }

    private Fitted fitShapes(List<Stored> files) {
        try {
            return attempt(files).orElseGet(() -> fitExactly(files));
        } catch (GemmGuardException e) {
            List<String> lines = new ArrayList<>(List.of(String.valueOf(e.getMessage())));
            files.forEach(file -> lines.add("  " + file.label() + " is " + Sizes.spell(file.sizes())));
            lines.add(Misfits.advice(this, files));
            throw new GemmGuardException(String.join("\n", lines).strip(), e);
        }
    }

    Optional<Fitted> attempt(List<Stored> files) {
        return FileOperation.attempt(files, this::fitExactly);
    }

    private Fitted fitExactly(List<Stored> files) {
        Computation computation =
                build(files.subList(0, files.size() - row.tensorForm().results().size()));
        boolean isComplex = computation instanceof ComplexProduct;
        for (Stored file : files) {
            if ((file.kind() == Stored.Kind.COMPLEX) != isComplex) {
                throw new GemmGuardException(file.label() + " holds " + (isComplex ? "real" : "complex")
                        + " numbers; complex numbers are for matmul and linear, and then in every file");
            }
        }
        return Fitted.of(computation, files);
    }

    Computation build(List<Stored> inputs) {
        return row.tensorForm().build().apply(new InputTensors(inputs, options));
    }

    @Override
    public String toString() {
        return row.tensorForm().name();
    }
}
