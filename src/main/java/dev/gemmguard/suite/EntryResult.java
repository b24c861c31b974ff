package dev.gemmguard.suite;

import dev.gemmguard.Status;
import dev.gemmguard.internal.Handle;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.result.internal.Entry;
import dev.gemmguard.result.internal.Policy;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** An entry as users see it. */
class EntryResult extends Handle<Entry> implements Result {
    EntryResult(Entry entry) {
        super(entry);
    }

    @Override
    public Status status() {
        return Handles.open(this).status();
    }

    @Override
    public List<String> findings() {
        return Handles.open(this).findings();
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
        Policy.require(List.of(Handles.open(this)));
    }

    @Override
    public String toString() {
        return Handles.open(this).toString();
    }
}
