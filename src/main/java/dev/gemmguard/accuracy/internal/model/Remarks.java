package dev.gemmguard.accuracy.internal.model;

import dev.gemmguard.result.internal.Figure;
import java.util.List;
import java.util.Map;

/** Figures and notes that only one kind of operation has. They go into the entry as they are. */
public record Remarks(Map<Figure, Double> figures, List<String> notes) {
    public static final Remarks NONE = new Remarks(Map.of(), List.of());
}
