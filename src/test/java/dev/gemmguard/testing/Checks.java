package dev.gemmguard.testing;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.Status;
import dev.gemmguard.accuracy.internal.Expectation;
import dev.gemmguard.accuracy.internal.verdict.Judgement;
import dev.gemmguard.config.internal.Commands;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.config.internal.Tolerance;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Matrix;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.LayerKernel;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Finding;
import dev.gemmguard.result.internal.Ledger;
import dev.gemmguard.suite.CaseResult;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.suite.internal.check.Session;
import dev.gemmguard.suite.internal.check.Subject;
import dev.gemmguard.tensor.Tensor;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;

/** The suite's checks in sessions of their own, so that planted faults stay out of the project's report. */
public final class Checks {
    private Checks() {}

    public static Session session() {
        return new Session(Settings.USUAL, new Ledger());
    }

    public static Session session(Setting setting, Object value) {
        return new Session(Settings.USUAL.with(setting, value.toString()), new Ledger());
    }

    public static Subject subject(Gemm gemm, PrecisionMode mode) {
        return subject(Kernel.of(gemm), mode);
    }

    public static Subject subject(Kernel kernel, Object mode) {
        return Subject.of(
                "mine",
                kernel,
                Recipe.parse(mode.toString()),
                (subject, modeName, name) -> "again " + modeName + " " + name);
    }

    /** The mode is a preset or its text. */
    public static Entry check(Gemm gemm, Object mode, Workload workload) {
        return AccuracyCheck.run(session(), subject(Kernel.of(gemm), mode), Handles.open(workload))
                .entry();
    }

    public static Entry compare(LayerInputs inputs, String mode, Tensor result) {
        return AccuracyCheck.of(
                        session(),
                        Subject.recorded("mine", Recipe.parse(mode), Commands.NONE),
                        Handles.open(inputs),
                        Handles.open(result)
                                .as(Handles.open(inputs).computation().resultSizes(), "the result"))
                .entry();
    }

    /** Every result's entry, the weightiest first. */
    public static List<Entry> run(LayerInputs inputs, String mode, LayerKernel kernel) {
        return AccuracyCheck.run(
                        session(),
                        subject(Kernel.of(kernel, Handles.open(inputs).computation()), mode),
                        Handles.open(inputs))
                .entries(false);
    }

    public static Tolerance tolerance(String profile, PrecisionMode mode) {
        return Profile.packaged(profile).tolerance(Handles.open(mode.declared()), "", 1);
    }

    /** The budget's word alone, with no probe. */
    public static Judgement judge(Gemm gemm, PrecisionMode mode, Workload workload) {
        Dense a = Handles.open(workload.a(mode));
        Dense b = Handles.open(workload.b(mode));
        return Checks.full(a, b)
                .judge(
                        Handles.open(gemm.multiply(Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b))),
                        Handles.open(mode.declared()),
                        tolerance("default", mode));
    }

    public static List<String> texts(List<Finding> findings) {
        return findings.stream().map(Finding::text).toList();
    }

    /** For a test that reads only a failure's message, which does not count as looking at it. */
    public static CaseResult seen(CaseResult result) {
        assertEquals(result.status() == Status.FAILED, !result.findings().isEmpty());
        return result;
    }

    public static Workload normal(int m, int n, int k) {
        return Workload.of(Values.NORMAL, Shape.of(m, n, k));
    }

    /** The message of the error that something must end in. */
    public static String error(org.junit.jupiter.api.function.Executable action) {
        return assertThrows(GemmGuardException.class, action).getMessage();
    }

    public static Workload workload(String name, Dense a, Dense b) {
        return Workload.of(name, Handles.wrap(Matrix.class, a), Handles.wrap(Matrix.class, b));
    }

    public static Expectation full(Dense a, Dense b) {
        return Expectation.full(Lowering.plain(a.rows(), b.columns(), a.columns()), List.of(a, b));
    }

    public static Expectation screening(Dense a, Dense b) {
        return Expectation.screening(Lowering.plain(a.rows(), b.columns(), a.columns()), List.of(a, b));
    }

    public static Judgement.Failed failure(Judgement judgement) {
        return org.junit.jupiter.api.Assertions.assertInstanceOf(Judgement.Failed.class, judgement.verdict());
    }
}
