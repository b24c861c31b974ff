package dev.gemmguard.suite.internal.files;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.explanation.QuantiserAudit;
import dev.gemmguard.internal.Memory;
import dev.gemmguard.operation.internal.kernel.Provenance;
import dev.gemmguard.precision.internal.Code;
import dev.gemmguard.precision.internal.ScaleRule;
import dev.gemmguard.precision.internal.Scheme;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.tensor.internal.Lines;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Shaped;
import dev.gemmguard.tensor.internal.io.CheckpointWriter;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A tensor from a file, quantised here or by someone else, with what that cost. */
public record FileQuantisation(
        Scheme scheme,
        List<Integer> sizes,
        Scaled values,
        QuantiserAudit.Loss loss,
        List<ScaleRule> rules,
        Entry entry) {
    public static FileQuantisation make(String source, Scheme scheme) {
        Shaped tensor = load(source);
        Scaled values = Lines.quantise(tensor.values(), scheme, source);
        return new FileQuantisation(
                scheme,
                tensor.sizes(),
                values,
                QuantiserAudit.Loss.of(tensor.values(), values),
                List.of(scheme.usualRule()),
                entry(source, scheme).build());
    }

    /** The format is the stored tensor's, unless one is named. */
    public static FileQuantisation check(String source, String quantised, FileScales scales, Optional<Scheme> named) {
        Shaped tensor = load(source);
        Shaped stored = load(quantised);
        if (!(scales.apply(stored.as(tensor.sizes(), quantised + ", like its source,"), quantised, true)
                instanceof Scaled given)) {
            throw new GemmGuardException(
                    quantised + " has no scales; name a checkpoint's layer without '.weight', or give --check-scale");
        }
        Scheme scheme = named.orElseGet(given::scheme);
        if (scheme.family() == Scheme.Family.GGML_K) {
            return new FileQuantisation(
                    scheme,
                    tensor.sizes(),
                    given,
                    QuantiserAudit.Loss.of(tensor.values(), given),
                    List.of(),
                    entry(quantised, scheme)
                            .skipped(
                                    Outcome.MEASURED_ONLY,
                                    "the scales of " + scheme + " come from a search, so only the loss is measured")
                            .build());
        }
        Code code = given.scaling().offsets().isPresent() && given.code().min() == 0
                ? scheme.code().unsigned()
                : scheme.code();
        if (given.codes().find(value -> Double.isFinite(value) && !code.holds(value)) >= 0) {
            throw new GemmGuardException(
                    quantised + " holds " + given.code() + " codes, which are not those of " + scheme);
        }
        Scaled values = new Scaled(given.codes(), code, given.scaling(), scheme.family());
        QuantiserAudit audit = QuantiserAudit.of(tensor.values(), values, scheme);
        return new FileQuantisation(
                scheme,
                tensor.sizes(),
                values,
                QuantiserAudit.Loss.of(tensor.values(), values),
                audit.rules(),
                entry(quantised, scheme)
                        .findings(audit.findings())
                        .notes(audit.notes())
                        .build());
    }

    private static Entry.Builder entry(String subject, Scheme scheme) {
        return new Entry.Builder(Kind.BUDGET, subject, scheme.toString(), "").from(Provenance.HANDED_IN);
    }

    private static Shaped load(String argument) {
        MatrixFile file = TensorFiles.open(argument);
        Memory.require(
                file.bytes() + 3L * Scaled.BYTES_PER_ELEMENT * file.size().elements(), "quantising " + argument);
        Shaped tensor = file.load().shaped();
        return tensor.sizes().size() < 2 ? Shaped.of(List.of(1, tensor.values().size()), tensor.values()) : tensor;
    }

    public void write(Path file, String layer) {
        CheckpointWriter.write(file, layer, sizes, values);
    }
}
