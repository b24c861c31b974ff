package dev.gemmguard.testing;

import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.accuracy.internal.Judgement;
import dev.gemmguard.accuracy.internal.Verifier;
import dev.gemmguard.accuracy.internal.profile.Profile;
import dev.gemmguard.accuracy.internal.profile.Tolerance;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.matrix.Values;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.matrix.internal.Dense;
import dev.gemmguard.precision.PrecisionMode;
import dev.gemmguard.suite.internal.AccuracyCheck;
import dev.gemmguard.suite.internal.Ledger;
import dev.gemmguard.suite.internal.Session;
import dev.gemmguard.suite.internal.Setting;
import dev.gemmguard.suite.internal.Settings;
import dev.gemmguard.suite.internal.Subject;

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
        return Subject.of("mine", gemm, mode, (subject, modeName, name) -> "again " + modeName + " " + name);
    }

    public static AccuracyCheck check(Gemm gemm, PrecisionMode mode, Workload workload) {
        return AccuracyCheck.run(session(), subject(gemm, mode), workload);
    }

    public static Tolerance tolerance(String profile, PrecisionMode mode) {
        return Profile.packaged(profile).tolerance(mode, "", 1);
    }

    /** The budget's word alone, with no probe. */
    public static Judgement judge(Gemm gemm, PrecisionMode mode, Workload workload) {
        Dense a = Dense.of(workload.a(mode));
        Dense b = Dense.of(workload.b(mode));
        return Verifier.full(a, b).judge(Dense.of(gemm.multiply(a, b)), mode, tolerance("default", mode));
    }

    public static Workload normal(int m, int n, int k) {
        return Workload.of(Values.NORMAL, Shape.of(m, n, k));
    }

    /** The message of the error that something must end in. */
    public static String error(org.junit.jupiter.api.function.Executable action) {
        return assertThrows(GemmGuardException.class, action).getMessage();
    }
}
