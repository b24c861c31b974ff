package dev.gemmguard.golden.internal;

import dev.gemmguard.result.internal.Finding;
import java.util.List;
import java.util.Optional;

/**
 * How a result compares with its golden.
 *
 * @param undecided comparisons that noise left open
 * @param change what an update wrote, if anything
 * @param ratio the present error or time over the recorded one; NaN where there is none
 */
public record Drift(
        List<Finding> findings, List<String> undecided, List<String> notes, Optional<String> change, double ratio) {
    static Drift none() {
        return new Drift(List.of(), List.of(), List.of(), Optional.empty(), Double.NaN);
    }

    static Drift failure(String topic, String particulars) {
        return new Drift(List.of(finding(topic, particulars)), List.of(), List.of(), Optional.empty(), Double.NaN);
    }

    static Drift undecided(String why) {
        return new Drift(List.of(), List.of(why), List.of(), Optional.empty(), Double.NaN);
    }

    static Finding finding(String topic, String particulars) {
        return Finding.Cause.GOLDEN.about(topic, topic + particulars);
    }

    static Drift written(String change, double ratio) {
        return new Drift(List.of(), List.of(), List.of(), Optional.of(change), ratio);
    }
}
