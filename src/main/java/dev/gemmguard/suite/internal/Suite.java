package dev.gemmguard.suite.internal;

import dev.gemmguard.backend.Backend;
import dev.gemmguard.backend.Backends;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.emulation.internal.Emulator;
import dev.gemmguard.golden.internal.Baseline;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Batch;
import dev.gemmguard.matrix.Conv2d;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Native;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Kind;
import dev.gemmguard.result.internal.Outcome;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.GoldenCheck;
import dev.gemmguard.suite.internal.check.ModeRace;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.check.TimingCheck;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Every check of some back ends, as steps that either front can run.
 *
 * @param goldensOff why goldens are not compared, if they are not
 */
public record Suite(
        Session session, List<Workload> workloads, Commands commands, Optional<String> goldensOff, boolean timed) {
    private static final String UNTOUCHED = "untouched";
    private static final String UNTOUCHED_CONVOLUTION = "untouched-convolution";

    /** Wide and aligned enough for cuDNN to choose its tensor-core kernels. */
    private static final Lowering CONVOLUTION = LayerParser.parseShape("conv:4x64x24x24:64x3x3,padding=1");

    /** One piece of work, which records its entries and returns them. The mode is empty for work on a whole back end. An independent step may run beside others. */
    public record Step(String backend, String mode, String name, boolean independent, Supplier<List<Entry>> run) {}

    /** The standard workloads, with one convolution and one batch. */
    public static List<Workload> standardWorkloads() {
        return Stream.concat(
                        Workload.standard().stream(),
                        Stream.of(
                                Workload.of(
                                        Values.RELU,
                                        Conv2d.of(1, 16, 10, 10, 16, 3, 3)
                                                .withPadding(1, 1)
                                                .withGroups(2)),
                                Workload.of(Values.NORMAL, Batch.of(3, Shape.of(17, 16, 48)))))
                .toList();
    }

    /** The name of every case that the suite can run on any back end. */
    public static Stream<String> caseNames() {
        Stream<String> atShapes = Backends.all().stream()
                .map(backend -> Handles.open(backend.typicalShape()))
                .flatMap(shape -> Stream.of(ProbeCheck.name(shape), TimingCheck.name(shape)));
        return Stream.of(
                        standardWorkloads().stream().map(Workload::name),
                        atShapes,
                        Stream.of(UNTOUCHED, UNTOUCHED_CONVOLUTION, "audit"))
                .flatMap(names -> names);
    }

    /** Each kind of values at each shape; an empty list means the standard shapes, or every kind. */
    public static List<Workload> seededWorkloads(List<Operation> shapes, List<Values> values) {
        Stream<Operation> operations =
                shapes.isEmpty() ? Workload.standard().stream().map(Workload::operation) : shapes.stream();
        return operations
                .distinct()
                .flatMap(shape -> (values.isEmpty() ? List.of(Values.values()) : values)
                        .stream().distinct().map(kind -> Workload.of(kind, shape)))
                .toList();
    }

    /** The steps for the named back ends, which must be able to run; or for all, skipping those that cannot. */
    public List<Step> steps(List<String> names) {
        List<String> chosen =
                session.settings.list(Setting.BACKEND).isEmpty() ? names : session.settings.list(Setting.BACKEND);
        Stream.concat(chosen.stream(), session.settings.list(Setting.REQUIRE).stream())
                .map(Backends::named)
                .forEach(Engine::available);
        List<Backend> backends = chosen.isEmpty()
                ? Backends.all()
                : chosen.stream().distinct().map(Backends::named).toList();
        Map<Gemm, Subject> emulators = new HashMap<>();
        return backends.stream()
                .flatMap(backend -> steps(backend, emulators).stream())
                .toList();
    }

    private List<Step> steps(Backend backend, Map<Gemm, Subject> emulators) {
        Optional<String> unavailable = backend.unavailable();
        if (unavailable.isPresent()) {
            return List.of(skip(backend, Kind.AVAILABILITY, "", unavailable.get()));
        }
        List<Step> steps = new ArrayList<>();
        List<Subject> subjects = subjects(backend);
        Lowering typical = Handles.open(backend.typicalShape());
        subjects.forEach(subject -> {
            if (Backends.gemm(backend, Handles.wrap(DeclaredMode.class, subject.mode)) instanceof Emulator emulator) {
                subject.shareWith(emulators.computeIfAbsent(emulator, unused -> subject));
            }
        });
        modes(backend).stream()
                .filter(mode -> !offers(backend, mode))
                .forEach(mode -> backend.whyNot(
                                Handles.wrap(DeclaredMode.class, mode).preset())
                        .or(() -> session.settings.optional(Setting.MODE).map(asked -> "it has no such mode"))
                        .ifPresent(reason -> steps.add(skip(backend, Kind.AVAILABILITY, mode.toString(), reason))));
        Optional<String> noGoldens = goldensOff.or(() -> whyNoGoldens(backend));
        for (Subject subject : subjects) {
            addStep(
                    steps,
                    subject,
                    ProbeCheck.name(typical),
                    () -> probe(subject, ProbeCheck.name(typical), typical, noGoldens.isEmpty()));
            workloadsFor(subject.mode)
                    .forEach(workload -> addStep(
                            steps,
                            subject,
                            workload.name(),
                            () -> accuracy(subject, Handles.open(workload), noGoldens.isEmpty())));
        }
        if (session.settings.selects(Presets.FP32)) {
            Subject.untouched(backend, Presets.FP32, commands)
                    .ifPresent(untouched -> addDefaults(steps, backend, untouched, noGoldens.isEmpty()));
        }
        if (!subjects.isEmpty() && session.settings.optional(Setting.CASE).isEmpty()) {
            noGoldens.ifPresent(reason -> steps.add(
                    goldensOff.isEmpty()
                                    && backend.origin() != Origin.STAND_IN
                                    && !session.goldens.labels(backend.name()).isEmpty()
                            ? unlabelled(backend, reason)
                            : skip(backend, Kind.GOLDEN, "", reason)));
        }
        if (timed && !subjects.isEmpty() && session.settings.selectsCase(TimingCheck.name(typical))) {
            steps.add(
                    backend.origin() == Origin.EMULATED
                            ? skip(backend, Kind.TIMING, "", TimingCheck.notRealSpeed(Subject.provenance(backend)))
                            : new Step(
                                    backend.name(),
                                    "",
                                    TimingCheck.name(typical),
                                    false,
                                    () -> time(backend, subjects, typical, noGoldens.isEmpty())));
        }
        return steps;
    }

    private static boolean offers(Backend backend, Recipe mode) {
        return backend.modes().contains(Handles.wrap(DeclaredMode.class, mode).preset())
                || backend.declaredModes().contains(Handles.wrap(DeclaredMode.class, mode));
    }

    List<Subject> subjects(Backend backend) {
        return modes(backend).stream()
                .filter(mode -> offers(backend, mode))
                .map(mode -> own(backend, mode))
                .distinct()
                .map(mode -> Subject.of(backend, mode, commands))
                .toList();
    }

    /** An emulated card that rounds in a way of its own is held to that. */
    private static Recipe own(Backend backend, Recipe mode) {
        return backend.origin() == Origin.EMULATED
                        && backend.modes()
                                .contains(Handles.wrap(DeclaredMode.class, mode).preset())
                        && Backends.gemm(backend, Handles.wrap(DeclaredMode.class, mode)) instanceof Emulator emulator
                ? emulator.mode()
                : mode;
    }

    /** The modes asked for, or else the frozen {@link PrecisionMode}s and what the back end itself declares. */
    private List<Recipe> modes(Backend backend) {
        Stream<Recipe> usual = Stream.concat(
                Stream.of(PrecisionMode.values()).map(preset -> Handles.open(preset.declared())),
                backend.declaredModes().stream().map(Handles::open));
        return (session.settings.modes().isEmpty() ? usual : session.settings.modes().stream())
                .distinct()
                .sorted(Presets.ORDER)
                .toList();
    }

    List<Entry> time(Backend backend, List<Subject> subjects, Lowering shape, boolean withGolden) {
        Subject baseline = Subject.of(backend, Engine.usualMode(backend), commands);
        try {
            ModeRace race = new ModeRace(
                    session,
                    Stream.concat(
                                    subjects.stream().filter(subject -> !subject.mode.equals(baseline.mode)),
                                    Stream.of(baseline))
                            .toList(),
                    shape,
                    baseline.mode.toString(),
                    OptionalDouble.empty());
            return Stream.concat(race.entries().stream(), withGolden ? race.goldens().stream() : Stream.empty())
                    .map(session::record)
                    .toList();
        } catch (Subjects.Misbehaved e) {
            return List.of(session.record(TimingCheck.misbehaved(baseline, shape, e)));
        }
    }

    private Optional<String> whyNoGoldens(Backend backend) {
        if (backend.origin() == Origin.STAND_IN) {
            return Optional.of("a stand-in's results must never become a card's baseline");
        }
        return backend.isReproducible()
                        || session.settings.optional(Setting.ENVIRONMENT).isPresent()
                ? Optional.empty()
                : Optional.of(
                        "its bits depend on the machine, so its baselines need an environment label (--environment, or "
                                + Setting.ENVIRONMENT.key() + ")");
    }

    /** In 8 bits, or with 16-bit sums, honest kernels give zeros on the cancelling values. So those run there only when named. */
    private List<Workload> workloadsFor(Recipe mode) {
        boolean losesThem = mode.a().format().width() == Byte.SIZE
                || mode.accumulator().format().width() == Short.SIZE;
        boolean areStandard = workloads.stream()
                .map(Workload::name)
                .toList()
                .equals(standardWorkloads().stream().map(Workload::name).toList());
        return workloads.stream()
                .filter(workload ->
                        !(losesThem && areStandard && workload.name().startsWith(Values.CANCELLING + "-")))
                .toList();
    }

    private void addStep(List<Step> steps, Subject subject, String name, Supplier<List<Entry>> run) {
        if (session.settings.selectsCase(name)) {
            steps.add(new Step(subject.name, subject.mode.toString(), name, subject.sharesResults(), run));
        }
    }

    /** Goldens that were recorded must not go unmet because the label was left out. */
    private Step unlabelled(Backend backend, String reason) {
        Entry entry = new Entry.Builder(Kind.GOLDEN, backend.name(), "", "")
                .from(Subject.provenance(backend))
                .finding(Finding.Cause.GOLDEN.says(
                        reason + "; it has goldens under " + String.join(", ", session.goldens.labels(backend.name()))))
                .build();
        return new Step(backend.name(), "", Kind.GOLDEN.toString(), false, () -> List.of(session.record(entry)));
    }

    private Step skip(Backend backend, Kind kind, String mode, String reason) {
        Entry entry = new Entry.Builder(kind, backend.name(), mode, "")
                .from(Subject.provenance(backend))
                .skipped(Outcome.NOT_APPLICABLE, reason)
                .build();
        return new Step(backend.name(), mode, kind.toString(), false, () -> List.of(session.record(entry)));
    }

    private List<Entry> accuracy(Subject subject, Case workload, boolean withGolden) {
        AccuracyCheck check = AccuracyCheck.run(session, subject, workload);
        return check.entries(withGolden && (!check.entry().failed() || session.settings.isOn(Setting.UPDATE)));
    }

    private List<Entry> probe(Subject subject, String name, Lowering operation, boolean withGolden) {
        Entry entry = session.record(ProbeCheck.run(subject, name, operation));
        return !withGolden || entry.failed()
                ? List.of(entry)
                : List.of(
                        entry,
                        session.record(GoldenCheck.of(
                                session,
                                subject,
                                name,
                                operation,
                                Baseline.ofArithmetic(subject.mode.toString(), name, subject.probe(operation)))));
    }

    private void addDefaults(List<Step> steps, Backend backend, Subject untouched, boolean withGolden) {
        addStep(
                steps,
                untouched,
                UNTOUCHED,
                () -> probe(untouched, UNTOUCHED, Handles.open(backend.typicalShape()), withGolden));
        Gemm kernel = backend.untouched().orElseThrow();
        if (kernel instanceof Native library && library.at(CONVOLUTION).isPresent()) {
            addStep(
                    steps,
                    untouched,
                    UNTOUCHED_CONVOLUTION,
                    () -> session.tolerance(untouched, CONVOLUTION).allowsProbe()
                            ? probe(untouched, UNTOUCHED_CONVOLUTION, CONVOLUTION, withGolden)
                            : List.of(session.record(untouched
                                    .entry(Kind.PROBE, UNTOUCHED_CONVOLUTION)
                                    .skipped(Outcome.NOT_APPLICABLE, "the profile turns this probe off")
                                    .build())));
        }
        // A child that is on the CPU has no TF32 to serve as the control.
        boolean isOnCpu = kernel instanceof Native && backend.typicalShape().m() < 1024;
        if (backend.origin() != Origin.EMULATED && backend.modes().contains(PrecisionMode.TF32) && !isOnCpu) {
            List<Lowering> shapes = workloads.stream()
                    .map(Workload::operation)
                    .filter(Shape.class::isInstance)
                    .map(Handles::open)
                    .distinct()
                    .toList();
            addStep(
                    steps,
                    untouched,
                    "audit",
                    () -> List.of(session.record(ProbeCheck.audit(
                            untouched,
                            Subject.of(backend, Presets.TF32, commands).kernel(),
                            shapes))));
        }
    }
}
