package dev.gemmguard.scoreboard;

import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.precision.internal.Recipe;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Fact;
import dev.gemmguard.suite.Result;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One result on the scoreboard.
 *
 * @param group the fault that was planted; empty for an honest kernel
 */
record Score(String group, String what, Verdict verdict, String message, Set<Peer> passedBy) {
    /** A pass that comes with a warning is flagged. It ends green, so for a fault it is a miss. */
    enum Verdict {
        PASSED,
        FLAGGED,
        UNDECIDED,
        FAILED,
        /** A planted fault that no method could see on this data. The message says why. */
        UNSEEN
    }

    /** Empty where a fault moves the result further than the output's rounding, and than honest kernels differ by the given distance. */
    static Optional<Score> unseen(String group, Recipe mode, double[] faulty, double[] right, double honestSpread) {
        double moved = Products.distance(faulty, right);
        double rounding = Products.distance(right, new double[right.length])
                * mode.result().unitRoundoff()
                / 2;
        String reason = moved == 0
                ? "it changes no bit"
                : moved <= rounding
                        ? "it changes less than the output's rounding"
                        : moved <= honestSpread ? "it changes no more than honest kernels differ" : "";
        return reason.isEmpty() ? Optional.empty() : Optional.of(unseen(group, reason));
    }

    static Score unseen(String group, String reason) {
        return new Score(group, "", Verdict.UNSEEN, reason, Set.of());
    }

    static final String NO_WORSE = "it leaves the result about as accurate";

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
        return isHonest() ? verdict == Verdict.FAILED : verdict == Verdict.PASSED || verdict == Verdict.FLAGGED;
    }
}
