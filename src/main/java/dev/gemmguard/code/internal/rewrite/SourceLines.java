package dev.gemmguard.code.internal.rewrite;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Numbers the source lines that hold arithmetic, in the classes of one loader. */
public final class SourceLines {
    private final List<StackTraceElement> lines = new ArrayList<>();
    private final Map<StackTraceElement, Integer> numbers = new HashMap<>();

    synchronized int numberOf(StackTraceElement line) {
        return numbers.computeIfAbsent(line, unused -> {
            lines.add(line);
            return lines.size() - 1;
        });
    }

    public synchronized StackTraceElement get(int number) {
        return lines.get(number);
    }

    public synchronized int count() {
        return lines.size();
    }
}
