package dev.gemmguard.cli;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Shutdown;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.report.internal.ReportFolder;
import dev.gemmguard.report.internal.Run;
import dev.gemmguard.report.internal.RunJson;
import dev.gemmguard.report.internal.Tables;
import dev.gemmguard.report.internal.TextReport;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.suite.internal.Engine;
import dev.gemmguard.suite.internal.Steps;
import dev.gemmguard.suite.internal.Suite;
import dev.gemmguard.suite.internal.Survey;
import dev.gemmguard.suite.internal.check.Session;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "check",
        description = "Runs the suite: budgets, probes, goldens and timing, for every back end and mode.")
final class CheckCommand extends BaseCommand implements Commands {
    @Option(
            names = "--backend",
            paramLabel = "B",
            split = ",",
            description = "Only these back ends, which must be able to run.")
    private List<String> backends = new ArrayList<>();

    @Option(names = "--mode", paramLabel = "M", split = ",", description = "Only these modes.")
    private List<DeclaredMode> modes = new ArrayList<>();

    @Option(
            names = "--shape",
            paramLabel = "S",
            description = "A shape in place of the standard ones, such as 64x512x4096. May be repeated.")
    private List<Operation> shapes = new ArrayList<>();

    @Option(
            names = "--values",
            paramLabel = "V",
            split = ",",
            description = "Only these kinds of values: ${COMPLETION-CANDIDATES}.")
    private List<Values> values = new ArrayList<>();

    @Option(names = "--case", paramLabel = "NAME", description = "Only the case with this name.")
    private String caseName = "";

    @Option(
            names = "--profile",
            paramLabel = "P",
            description =
                    "A tolerance profile: default, strict, pytorch, or your own by name or path. Default: gemmguard.toml, if there is one.")
    private String profile = "";

    @Option(
            names = "--golden",
            paramLabel = "DIR",
            description = "The golden folder. Default: golden, if there is one.")
    private String golden = "";

    @Option(names = "--update", description = "Record the goldens of results that are within budget.")
    private boolean update;

    @Option(names = "--no-golden", description = "Skip the goldens.")
    private boolean noGolden;

    @Option(names = "--no-timing", description = "Leave the timings out.")
    private boolean noTiming;

    @Option(
            names = "--environment",
            paramLabel = "LABEL",
            description = "Keeps this machine's baselines apart from others'.")
    private String environment = "";

    @Option(
            names = "--require",
            paramLabel = "B",
            split = ",",
            description = "Fail, rather than skip, if these back ends cannot run.")
    private List<String> required = new ArrayList<>();

    @Option(
            names = "--survey",
            description =
                    "Add what a new machine is asked: errors at 2048x2048x2048, times at a small size, and how many bits the emulator predicts.")
    private boolean survey;

    @Option(
            names = {"-v", "--verbose"},
            description = "Also print each back end's figures, the timings and every skip.")
    private boolean verbose;

    @Option(names = "--full", description = "Check every element exactly, however large the product.")
    private boolean full;

    @Option(names = "--reports", paramLabel = "DIR", description = "Where the reports go. Default: ${DEFAULT-VALUE}.")
    private String reports = Settings.USUAL.get(Setting.REPORTS);

    @Mixin
    private BackendOptions backendOptions = new BackendOptions();

    @Override
    List<Path> outputs() {
        return new ReportFolder(Path.of(reports)).files();
    }

    @Override
    Output run(Progress progress) {
        if (update && noGolden) {
            throw new GemmGuardException("--update and --no-golden contradict each other");
        }
        ReportFolder folder = new ReportFolder(Path.of(reports));
        String runId = UUID.randomUUID().toString();
        folder.begin(runId);
        Ledger ledger = new Ledger();
        try {
            Engine engine = open(backendOptions.apply(settings()));
            ledger = engine.ledger();
            try (Shutdown unused = folder.keepOnInterrupt(runId, settings(), ledger)) {
                return check(engine.session(), progress, run -> folder.publish(runId, run));
            }
        } catch (GemmGuardException e) {
            ledger.addError("check", e);
            folder.publish(runId, Run.of(settings(), ledger));
            throw e;
        }
    }

    private Output check(Session session, Progress progress, UnaryOperator<Run> publish) {
        Suite suite = new Suite(session, workloads(), this, goldensOff(session.settings), !noTiming);
        List<Suite.Step> steps = Stream.concat(
                        suite.steps(backends).stream(),
                        survey ? Survey.steps(suite, backends).stream() : Stream.empty())
                .toList();
        AtomicInteger started = new AtomicInteger();
        List<Entry> entries = new ArrayList<>(unmatchedOverrides(session.profile));
        entries.addAll(Steps.run(
                steps,
                step -> progress.doing("step " + started.incrementAndGet() + " of " + steps.size() + ": "
                        + String.join(" ", step.backend(), step.mode(), step.name()))));
        Run run = publish.apply(Run.of(session.settings, List.of(session.profile), entries));
        if (run.exitCode() == Policy.COULD_NOT_RUN) {
            throw new GemmGuardException((Policy.decidedNothing(entries)
                            ? "no result was decided: "
                            : "nothing was checked: ")
                    + (entries.isEmpty()
                            ? "no back end has that mode and case"
                            : Tables.skipped(run).rows().stream()
                                    .map(row -> "\n  " + String.join(": ", row))
                                    .collect(Collectors.joining())));
        }
        String changes = update ? String.join("\n", session.updateSummary(run.entries())) + "\n\n" : "";
        String verdict = run.verdict().toUpperCase(Locale.ROOT) + ": " + run.counts() + ". Report: "
                + Path.of(reports, ReportFolder.HTML) + "\n";
        return new Output(run.exitCode(), TextReport.of(run, verbose) + "\n" + changes + verdict, RunJson.of(run));
    }

    /** Not an error, because the same profile may also name the subjects of JUnit tests. */
    private static List<Entry> unmatchedOverrides(Profile profile) {
        List<String> known = Backends.all().stream().map(Backend::name).toList();
        return profile.rules().stream()
                .flatMap(rule -> Stream.ofNullable(rule.backend()))
                .distinct()
                .filter(name -> !known.contains(name))
                .map(name -> new Entry.Builder(Kind.AVAILABILITY, "an override in " + profile.name(), "", "")
                        .skipped(Outcome.NOT_APPLICABLE, Names.unknown("back end", name, known))
                        .build())
                .toList();
    }

    private Settings settings() {
        Settings settings = Settings.USUAL
                .with(Setting.PROFILE, profile)
                .with(Setting.UPDATE, String.valueOf(update))
                .with(Setting.ENVIRONMENT, environment)
                .with(Setting.FULL, String.valueOf(full))
                .with(Setting.REQUIRE, String.join(",", required))
                .with(Setting.CASE, caseName)
                .with(Setting.MODE, modes.stream().map(DeclaredMode::toString).collect(Collectors.joining(",")));
        return golden.isEmpty() ? settings : settings.with(Setting.GOLDEN, golden);
    }

    private List<Workload> workloads() {
        return shapes.isEmpty() && values.isEmpty() ? Suite.standardWorkloads() : Suite.seededWorkloads(shapes, values);
    }

    private Optional<String> goldensOff(Settings settings) {
        if (noGolden) {
            return Optional.of("--no-golden was given");
        }
        return update || !golden.isEmpty() || Files.isDirectory(settings.path(Setting.GOLDEN))
                ? Optional.empty()
                : Optional.of("there is no folder 'golden' here; start one with --update, or name one with --golden");
    }

    @Override
    public String rerun(String subject, String mode, String name) {
        return command(subject) + option("--mode", mode) + option("--case", name) + (noGolden ? " --no-golden" : "");
    }

    @Override
    public String record(String subject, String mode, String name) {
        return command(subject) + option("--mode", mode) + " --update";
    }

    @Override
    public String environmentOption() {
        return "--environment ";
    }

    private String command(String subject) {
        return Launcher.name() + " check" + option("--backend", subject)
                + shapes.stream()
                        .map(shape -> option("--shape", shape.toString()))
                        .collect(Collectors.joining())
                + option("--values", values.stream().map(Values::toString).collect(Collectors.joining(",")))
                + option("--profile", profile)
                + option("--golden", golden) + option("--environment", environment) + (full ? " --full" : "")
                + backendOptions.spell();
    }

    private static String option(String name, String value) {
        return value.isEmpty() ? "" : " " + name + " " + Text.shellWord(value);
    }
}
