package dev.gemmguard.formula.random;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;

import dev.gemmguard.testing.Slow;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class RandomGraphTest {
    /** Each of these once had a wrong verdict, for a cause of its own. */
    private static final long[] HARD_SEEDS = {
        262, 523, 692, 909, 1237, 3246, 3471, 5165, 6125, 6268, 7599, 8293, 8786, 11571, 1_004_355, 1_006_959,
        2_002_372, 3_000_480, 3_000_533, 3_002_948, 3_006_338, 4_000_049, 4_000_337, 4_003_141, 4_004_407, 4_009_944,
        5_001_406, 5_003_076, 5_007_608
    };

    private static List<Trial> requireRightVerdicts(LongStream seeds) {
        List<Trial> trials = seeds.mapToObj(Trial::new).toList();
        assertThat(
                trials.stream().flatMap(trial -> trial.wrongVerdicts().stream()).toList(), empty());
        return trials;
    }

    private static double share(List<Trial> trials, String kind, String outcome) {
        return trials.stream()
                .filter(trial -> trial.verdicts.containsKey(kind))
                .mapToInt(trial -> Trial.outcome(trial.verdicts.get(kind)).equals(outcome) ? 1 : 0)
                .average()
                .orElseThrow();
    }

    @Test
    void a_real_run_never_fails_and_garbage_never_passes_in_any_mode() {
        List<Trial> trials = requireRightVerdicts(LongStream.range(0, 4L * RandomGraph.MODES.size()));
        // Leaving everything undecided would satisfy both rules.
        assertThat(share(trials, Trial.REAL, "passed"), greaterThan(0.8));
        assertThat(share(trials, "zeros", "failed"), greaterThan(0.9));
        assertThat(share(trials, "a row of noise", "failed"), greaterThan(0.8));
    }

    @Test
    @Slow
    void the_same_holds_on_more_graphs_and_on_hard_ones() {
        requireRightVerdicts(LongStream.concat(LongStream.of(HARD_SEEDS), LongStream.range(100, 400)));
    }
}
