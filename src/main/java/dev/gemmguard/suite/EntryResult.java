package dev.gemmguard.suite;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.OpenTest;
import dev.gemmguard.result.internal.Policy;
import dev.gemmguard.result.internal.UnreadResults;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/** An entry as users see it. */
class EntryResult extends Handle<Entry> implements Result {
    private final AtomicBoolean isVerdictRead = new AtomicBoolean();

    EntryResult(Entry entry) {
        super(entry);
    }

    /** Has this result asserted when its test ends, or else when the run does, unless its verdict was read by then. */
    final void assertLaterIfUnread() {
        Optional<OpenTest> test = OpenTest.current();
        if (test.isPresent()) {
            test.get().assertAtEnd(this::assertIfUnread);
        } else {
            UnreadResults.keep(Handles.open(this), isVerdictRead::get);
        }
    }

    private void assertIfUnread() {
        if (!isVerdictRead.get()) {
            assertPassed();
        }
    }

    /** The entry, for a caller who acts on its verdict. Notes, figures and the message may be read just for a log. */
    final Entry readVerdict() {
        isVerdictRead.set(true);
        return Handles.open(this);
    }

    @Override
    public Status status() {
        return readVerdict().status();
    }

    @Override
    public List<String> findings() {
        return readVerdict().findings();
    }

    @Override
    public List<String> notes() {
        return Handles.open(this).notes();
    }

    @Override
    public Map<String, Double> figures() {
        return Collections.unmodifiableMap(Handles.open(this).figures());
    }

    @Override
    public void assertPassed() {
        Policy.require(List.of(readVerdict()));
    }

    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
