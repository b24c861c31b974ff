package dev.gemmguard.suite;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.OpenTest;
import dev.gemmguard.result.internal.Policy;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** An entry as users see it. */
class EntryResult extends Handle<Entry> implements Result {
    private volatile boolean isLookedAt;

    EntryResult(Entry entry) {
        super(entry);
    }

    /** Has the running test assert on this result when it ends, unless it has looked at it by then. */
    static <T extends EntryResult> T owed(T result) {
        EntryResult own = result;
        OpenTest.current()
                .ifPresent(test -> test.assertAtEnd(() -> {
                    if (!own.isLookedAt) {
                        own.assertPassed();
                    }
                }));
        return result;
    }

    final Entry look() {
        isLookedAt = true;
        return Handles.open(this);
    }

    @Override
    public Status status() {
        return look().status();
    }

    @Override
    public List<String> findings() {
        return look().findings();
    }

    @Override
    public List<String> notes() {
        return look().notes();
    }

    @Override
    public Map<String, Double> figures() {
        return Collections.unmodifiableMap(look().figures());
    }

    @Override
    public void assertPassed() {
        Policy.require(List.of(look()));
    }

    /** To log a result is not to look at it. */
    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
