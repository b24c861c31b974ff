package dev.gemmguard.scoreboard;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.suite.Result;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One result on the scoreboard.
 *
 * @param group the fault that was planted; empty for an honest kernel
 */
record Score(String group, String what, Verdict verdict, String message, Set<Peer> passedBy) {
    /** A pass that comes with a warning of what it could not rule out is flagged. */
    enum Verdict {
        PASSED,
        FLAGGED,
        UNDECIDED,
        FAILED
    }

    static Score of(String group, String what, Result result, Set<Peer> passedBy) {
        Verdict verdict = switch (result.status()) {
            case FAILED -> Verdict.FAILED;
            case SKIPPED -> Verdict.UNDECIDED;
            case PASSED ->
                ((Entry) Handles.open((Handle<?>) result)).has(Fact.WARNING) ? Verdict.FLAGGED : Verdict.PASSED;
        };
        return new Score(group, what, verdict, result.toString(), passedBy);
    }

    static Set<Peer> peers(Recipe mode, double[] reference, double[] result) {
        return Stream.of(Peer.values())
                .filter(peer -> peer.passes(mode, reference, result))
                .collect(Collectors.toSet());
    }

    boolean isHonest() {
        return group.isEmpty() || group.startsWith(" honest");
    }

    boolean isWrong() {
        return verdict == (isHonest() ? Verdict.FAILED : Verdict.PASSED);
    }
}
