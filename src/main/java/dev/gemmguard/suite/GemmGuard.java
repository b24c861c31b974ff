package dev.gemmguard.suite;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.Calculation;
import dev.gemmguard.config.Limits;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.formula.internal.decoder.Decoder;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.internal.Text;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.Model;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.formula.DecoderFile;
import dev.gemmguard.operation.internal.kernel.Subjects;
import dev.gemmguard.precision.Mode;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.CodeCheck;
import dev.gemmguard.suite.internal.check.DigitsCheck;
import dev.gemmguard.suite.internal.check.ProbeCheck;
import dev.gemmguard.suite.internal.check.RunnableModel;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.suite.internal.check.TimingCheck;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Shaped;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The checks as plain methods that return results. Settings come from the running JUnit configuration, or else from system
 * properties. Under JUnit, every result also goes into the report, and one whose verdict a test never reads is asserted
 * when that test ends.
 */
public final class GemmGuard {
    private final Session session;
    private final Scope.Caller caller;

    private GemmGuard(Session session, Scope.Caller caller) {
        this.session = session;
        this.caller = caller;
    }

    public static GemmGuard configured() {
        return new GemmGuard(Session.of(Scope.current()), Scope.current().caller());
    }

    /** The same settings with another tolerance profile, given by name or path. */
    public GemmGuard withProfile(String nameOrPath) {
        return new GemmGuard(session.withProfile(Profile.load(nameOrPath)), caller);
    }

    /** The same settings, with limits that override the profile's. */
    public GemmGuard withLimits(Limits limits) {
        return new GemmGuard(session.withProfile(session.profile.with(Handles.open(limits))), caller);
    }

    /** The commands that rerun the running test. A guard in a field may have been made during another test. */
    private Commands commands() {
        return (caller.hasCases() ? caller : Scope.current().caller()).commands();
    }

    private CaseResult result(AccuracyCheck check) {
        CheckedCase result = new CheckedCase(check, caller.hasCases());
        result.assertLaterIfUnread();
        return result;
    }

    private Result result(Entry entry) {
        EntryResult result = new EntryResult(session.record(entry));
        result.assertLaterIfUnread();
        return result;
    }

    private Subject subject(String name, Kernel kernel, Mode mode) {
        return Subject.of(name, kernel, Handles.open(mode.declared()), commands());
    }

    /** Runs a kernel on a workload and holds it to the mode's budget. The subject's name keys its goldens. */
    public CaseResult check(String subject, Gemm gemm, Mode mode, Workload workload) {
        return result(AccuracyCheck.run(session, subject(subject, Kernel.of(gemm), mode), Handles.open(workload)));
    }

    /** The same for a layer's kernel. */
    public CaseResult check(String subject, LayerKernel kernel, Mode mode, LayerInputs inputs) {
        return result(AccuracyCheck.run(
                session,
                subject(subject, Kernel.of(kernel, Handles.open(inputs.layer())), mode),
                Handles.open(inputs)));
    }

    /**
     * Runs a model's file through an engine, and holds the outputs to the mode. After a failure it gives the engine copies that
     * expose inner values, and so finds the first node that is wrong.
     */
    public CaseResult check(String subject, Model.Runner engine, Mode mode, Model model, Map<String, Tensor> inputs) {
        Map<String, Shaped> given = inputs.entrySet().stream()
                .collect(Collectors.toMap(Map.Entry::getKey, input -> Handles.open(input.getValue())));
        RunnableModel runnable = new RunnableModel(
                Handles.open(model).asOnnx("a search for the faulty node"), given, file -> run(engine, file, inputs));
        return result(runnable.check(
                session, Subject.recorded(subject, Handles.open(mode.declared()), commands()), Optional.empty()));
    }

    /** Feeds tokens to a language model's engine, and holds its logits to the checkpoint. The subject's name keys its goldens. */
    public CaseResult decodes(String subject, Model.TokenByToken engine, Mode mode, Model model, int... tokens) {
        if (!(Handles.open(model) instanceof DecoderFile) || tokens.length == 0) {
            throw new GemmGuardException(
                    "decoding needs at least one token, and a GGUF file or a folder with config.json; got "
                            + Text.count(tokens.length, "token") + " and " + model);
        }
        int[] given = tokens.clone();
        LayerInputs inputs = model.withOutputs(Decoder.LOGITS)
                .inputs(
                        model + ":" + given.length,
                        Map.of(
                                DecoderFile.TOKENS,
                                Tensor.of(IntStream.of(given).asLongStream().toArray(), given.length)));
        int vocabulary = inputs.layer().resultSizes()[1];
        return check(
                subject,
                LayerKernel.ofEngine(unused -> List.of(logitsOfEach(engine, given, vocabulary))),
                mode,
                inputs);
    }

    /** Each row is copied at once, because engines reuse their array. */
    private static float[] logitsOfEach(Model.TokenByToken engine, int[] tokens, int vocabulary) throws Exception {
        float[] all = new float[tokens.length * vocabulary];
        for (int position = 0; position < tokens.length; position++) {
            float[] row = engine.logits(tokens[position], position);
            if (row == null || row.length != vocabulary) {
                throw new GemmGuardException(
                        "the engine must return " + vocabulary + " logits for each token, and at position " + position
                                + " returned " + (row == null ? "null" : row.length));
            }
            System.arraycopy(row, 0, all, position * vocabulary, vocabulary);
        }
        return all;
    }

    private static List<Dense> run(Model.Runner engine, Path file, Map<String, Tensor> inputs) {
        try {
            return engine.run(file, inputs).stream()
                    .map(values -> Dense.wrap(1, values.length, values.clone()))
                    .toList();
        } catch (Exception e) {
            throw new Subjects.Misbehaved(Subjects.describe(e), e);
        }
    }

    /**
     * Holds a kernel to a plain version of it, whose own roundings give the budget. The mode is that of the kernel's result:
     * {@code fp64} for doubles, and {@code fp32} for floats.
     *
     * <p>Where other roundings change an integer or a truth value, each of its answers is right; if they change most,
     * the check is undecided. It is also undecided where the plain code gives exactly 0 and the kernel a trace of
     * rounding. What the kernel captured and cannot be copied is shared with the caller.
     */
    public CaseResult computes(String subject, Calculation kernel, Calculation plain) {
        return computes(subject, Optional.empty(), kernel, plain);
    }

    /** The same in a mode that the kernel declares. */
    public CaseResult computes(String subject, Mode mode, Calculation kernel, Calculation plain) {
        return computes(subject, Optional.of(mode), kernel, plain);
    }

    private CaseResult computes(String subject, Optional<Mode> mode, Calculation kernel, Calculation plain) {
        Optional<Recipe> declared = mode.map(given -> Handles.open(given.declared()));
        return result(new CodeCheck(session, subject, commands(), declared, kernel).against(plain));
    }

    /**
     * Passes if each result of the code keeps so many decimal digits when its roundings are drawn at random.
     *
     * <p>In a row of eight or more sums that cancel, such as a spectrum, a small element's digits are counted from the
     * row's typical size.
     */
    public Result keepsDigits(String subject, int digits, Calculation code) {
        return result(DigitsCheck.run(session, subject, commands(), digits, code));
    }

    /** Judges a result that was computed anywhere. With no kernel to call, no probe can help where the budget is loose. */
    public CaseResult compare(String subject, Mode mode, Workload workload, Matrix result) {
        return compare(subject, mode, Handles.open(workload), Handles.open(result));
    }

    /** The same for a layer's result. */
    public CaseResult compare(String subject, Mode mode, LayerInputs inputs, Tensor result) {
        return compare(
                subject,
                mode,
                Handles.open(inputs),
                Handles.open(result).as(Handles.open(inputs.layer()).resultSizes(), "the result of " + inputs.layer()));
    }

    private CaseResult compare(String subject, Mode mode, Case given, Dense result) {
        return result(AccuracyCheck.of(
                session, Subject.recorded(subject, Handles.open(mode.declared()), commands()), given, result));
    }

    /** Passes if the first kernel is at least so many times as fast as the second; 0.8 lets it take a quarter longer. */
    public Result fasterThan(String subject, LayerKernel kernel, LayerKernel baseline, Layer layer, double factor) {
        return time(subject, kernel, Optional.of(baseline), Handles.open(layer), Limit.MIN_SPEEDUP, factor);
    }

    /** Passes if a layer's median steady-state call is within the limit. */
    public Result runsWithin(String subject, LayerKernel kernel, Layer layer, Duration limit) {
        return time(
                subject, kernel, Optional.empty(), Handles.open(layer), Limit.MAX_MILLISECONDS, limit.toNanos() * 1e-6);
    }

    private Result time(
            String name,
            LayerKernel kernel,
            Optional<LayerKernel> baseline,
            Computation layer,
            Limit limit,
            double value) {
        Subject subject = Subject.of(name, Kernel.of(kernel, layer), Presets.FP32, commands());
        return result(TimingCheck.single(
                session, subject, baseline.map(other -> Kernel.of(other, layer)), layer, limit, limit.checked(value)));
    }

    /** Probes a kernel, and fails if any part of the product is less precise than the mode. */
    public Result probe(String subject, Gemm gemm, Mode mode, Operation operation) {
        return result(ProbeCheck.run(subject(subject, Kernel.of(gemm), mode), Handles.open(operation)));
    }

    /**
     * Looks for silent TF32 in a float32 kernel, at the given shape and at 1024x1024x1024. The control must be the same
     * library with TF32 switched on: if the probe does not find TF32 there, finding none in the kernel means little, and the
     * audit is skipped.
     */
    public Result audit(String subject, Gemm gemm, Gemm control, Shape shape) {
        return result(ProbeCheck.audit(
                subject(subject, Kernel.of(gemm), PrecisionMode.FP32),
                Kernel.of(control),
                List.of(Handles.open(shape))));
    }
}
