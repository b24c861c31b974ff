package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.profile.Limit;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.SpeedTable;
import dev.gemmguard.suite.internal.Commands;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Setting;
import dev.gemmguard.suite.internal.Settings;
import dev.gemmguard.suite.internal.Subject;
import dev.gemmguard.suite.internal.TimingCheck;
import dev.gemmguard.timing.internal.Race;
import dev.gemmguard.timing.internal.SizeSweep;
import dev.gemmguard.timing.internal.Timed;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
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
    /** Of the time limit, for each smaller size. */
    private static final double SWEEP_SHARE = 0.2;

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
    private double limit = TimingCheck.SECONDS_WITH_RULES;

    @Option(names = "--profile", paramLabel = "P", description = "A profile with the noise band and any timing limits.")
    private String profile = "default";

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    Output run(Progress progress) {
        if (sweep && !(operation instanceof Shape)) {
            throw new GemmGuardException("--sweep needs a plain MxNxK shape");
        }
        Session session = backendOptions.open(Settings.USUAL.with(Setting.PROFILE, profile));
        List<Subject> subjects = names.stream().map(this::subject).toList();
        int last = subjects.size() - 1;
        List<TimingCheck> checks = TimingCheck.of(subjects, subject -> session.tolerance(subject, operation));
        double band = session.tolerance(subjects.get(0), operation).get(Limit.NOISE_BAND);
        progress.doing("timing at " + operation);
        List<Timed> results = TimingCheck.race(checks, new Race(operation, band, limit));
        double[] errors = subjects.stream()
                .mapToDouble(subject -> TimingCheck.error(session, subject, operation))
                .toArray();
        List<Entry> entries = IntStream.rangeClosed(0, last)
                .mapToObj(index -> checks.get(index)
                        .describe(operation, results.get(index), names.get(last), errors[index] / errors[last]))
                .toList();
        Status status = Entry.overall(entries);
        Optional<Origin> unreal = entries.stream()
                .map(Entry::origin)
                .filter(origin -> origin != Origin.HARDWARE)
                .findFirst();
        Map<String, Object> json = document();
        json.put("status", status.toString());
        json.put("verdict", results.get(0).verdict().toString());
        json.put("origin", unreal.orElse(Origin.HARDWARE).toString());
        json.put("results", entries.stream().map(RunJson::of).toList());
        StringBuilder text = new StringBuilder(SpeedTable.of(entries).text()).append('\n');
        if (sweep) {
            text.append(SweepOutput.describe(sweep(checks, results, band, progress), names, unreal.isEmpty(), json))
                    .append('\n');
        }
        entries.stream()
                .filter(entry -> entry.origin() == Origin.HARDWARE
                        && ((entry.status() != Status.PASSED && !entry.isMeasuredOnly())
                                || !entry.fact(Entry.WARNING).isEmpty()))
                .forEach(entry -> text.append(entry).append('\n'));
        text.append(unreal.map(origin -> "This is CPU time in " + origin + " code, and says nothing about any card.\n")
                .orElse(""));
        text.append(names.get(0))
                .append(" against ")
                .append(names.get(last))
                .append(": ")
                .append(unreal.isPresent() ? results.get(0).verdict() + ", on this CPU" : results.get(0))
                .append('\n');
        return new Output(status == Status.FAILED ? Main.FINDING : Main.PASSED, text.toString(), json);
    }

    private Subject subject(String name) {
        int colon = name.lastIndexOf(':');
        if (colon < 0) {
            throw new GemmGuardException(Text.quote(name) + " is not of the form BACKEND:MODE, such as ejml:fp32");
        }
        PrecisionMode mode = PrecisionMode.parse(name.substring(colon + 1));
        Backend backend = Backends.named(name.substring(0, colon));
        return Subject.of(backend, operation.loweredOnto(Backends.gemm(backend.name(), mode)), mode, Commands.NONE);
    }

    private SizeSweep sweep(List<TimingCheck> checks, List<Timed> atLargest, double band, Progress progress) {
        return SizeSweep.run((Shape) operation, shape -> {
            progress.doing("timing at " + shape);
            return shape.equals(operation)
                    ? atLargest
                    : TimingCheck.race(checks, new Race(shape, band, limit * SWEEP_SHARE));
        });
    }
}
