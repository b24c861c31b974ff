package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.emulation.internal.Card;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.suite.internal.advice.Advised;
import dev.gemmguard.suite.internal.advice.Advisor;
import dev.gemmguard.suite.internal.files.FileAdvice;
import dev.gemmguard.suite.internal.files.FileLayer;
import dev.gemmguard.tensor.internal.io.TensorFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "advise",
        description =
                "Gives each mode's error, memory and speed-up on your own tensors, and recommends the fastest that is accurate enough.")
@SuppressWarnings("NullAway.Init")
final class AdviseCommand extends BaseCommand {
    @Parameters(
            paramLabel = "FILE",
            arity = "1..*",
            description = "A and B; or a weight alone, such as model.safetensors:LAYER.")
    private List<String> files;

    @Option(
            names = "--bits",
            paramLabel = "N",
            required = true,
            description = "The effective bits to keep. Ten are about three decimal digits.")
    private double bits;

    @Option(
            names = "--gpu",
            paramLabel = "GPU",
            description = "One of ${COMPLETION-CANDIDATES}. Default: ${DEFAULT-VALUE}.")
    private Card card = Card.H100;

    @Option(
            names = "--mode",
            paramLabel = "M",
            split = ",",
            description = "Only these modes. Default: all that the card has, and the usual quantised ones.")
    private List<DeclaredMode> modes = new ArrayList<>();

    @Option(names = "--op", paramLabel = "OP", description = "matmul, the default, or linear, which takes B as n by k.")
    private FileLayer.Op op = FileLayer.Op.MATMUL;

    @Option(names = "--backend", paramLabel = "B", description = "Run and time the modes that this back end has.")
    private @Nullable String backend;

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        if (files.size() > 2) {
            throw new GemmGuardException("advise takes A and B, or a weight alone, but got " + files.size() + " files");
        }
        open(backendOptions.apply(Settings.USUAL));
        progress.doing("trying each mode on " + String.join(" and ", files));
        Advised advised = FileAdvice.of(
                new Advisor.Question(
                        card,
                        bits,
                        modes.stream().map(Handles::open).toList(),
                        Optional.ofNullable(backend).map(Backends::named).map(Engine::available)),
                op,
                files.stream().map(TensorFiles::open).toList());
        Map<String, Object> json = document();
        json.put("gpu", card.toString());
        json.putAll(advised.json());
        return new Output(advised.recommended().isPresent() ? Policy.PASSED : Policy.FINDING, advised + "\n", json);
    }
}
