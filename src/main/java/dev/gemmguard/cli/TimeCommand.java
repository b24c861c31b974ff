package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.SpeedTable;
import dev.gemmguard.report.internal.SweepOutput;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.check.ModeRace;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "time",
        description =
                "Times back ends and modes against the last one given, and shows the speed-up beside the growth in error.")
@SuppressWarnings("NullAway.Init")
final class TimeCommand extends BaseCommand {

    @Parameters(paramLabel = "B:M", arity = "2..*", description = "A back end and a mode, such as openblas:fp32.")
    private List<String> names;

    @Option(names = "--shape", paramLabel = "S", required = true, description = "MxNxK, or a batch or a convolution.")
    private Operation operation;

    @Option(
            names = "--sweep",
            description =
                    "Also time smaller sizes, for the fixed cost of a call and the size from which the first one pays.")
    private boolean sweep;

    @Option(
            names = "--limit",
            paramLabel = "SECONDS",
            description = "Stop sampling after this long. Default: ${DEFAULT-VALUE}.")
    private double limit = 10;

    @Option(names = "--profile", paramLabel = "P", description = "A profile with the noise band and any timing limits.")
    private String profile = "";

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        if (sweep && !(operation instanceof Shape)) {
            throw new GemmGuardException("--sweep needs a plain MxNxK shape");
        }
        progress.doing("timing at " + operation);
        ModeRace race = open(backendOptions.apply(Settings.USUAL.with(Setting.PROFILE, profile)))
                .time(names, operation, limit);
        List<Entry> entries = race.entries();
        Optional<String> unreal = entries.stream()
                .filter(entry -> !entry.provenance().isReal())
                .map(entry -> entry.provenance().origin().toString())
                .findFirst();
        Map<String, Object> json = document();
        json.put("status", Policy.overall(entries).status().toString());
        json.put("verdict", race.first().verdict().toString());
        json.put("origin", unreal.orElse(Origin.HARDWARE.toString()));
        json.put("results", entries.stream().map(RunJson::of).toList());
        StringBuilder text = new StringBuilder(SpeedTable.of(entries).text()).append('\n');
        if (sweep) {
            text.append(SweepOutput.describe(
                            race.sweep((Shape) operation, shape -> progress.doing("timing at " + shape)),
                            names,
                            unreal.isEmpty(),
                            json))
                    .append('\n');
        }
        entries.stream()
                .filter(entry -> entry.provenance().isReal()
                        && (entry.outcome().compareTo(Outcome.PASSED) > 0
                                || !entry.fact(Fact.WARNING).isEmpty()))
                .forEach(entry -> text.append(entry).append('\n'));
        text.append(unreal.map(origin -> "This is CPU time in " + origin + " code, and says nothing about any card.\n")
                .orElse(""));
        text.append(names.get(0))
                .append(" against ")
                .append(names.get(names.size() - 1))
                .append(": ")
                .append(unreal.isPresent() ? race.first().verdict() + ", on this CPU" : race.first())
                .append('\n');
        return new Output(Policy.exitCode(entries, true), text.toString(), json);
    }
}
