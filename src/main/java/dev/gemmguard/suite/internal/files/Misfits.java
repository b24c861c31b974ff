package dev.gemmguard.suite.internal.files;

import dev.gemmguard.operation.internal.table.OperationRow;
import dev.gemmguard.operation.internal.table.ProductRows;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Says what to try where files' shapes do not fit their operation. */
final class Misfits {
    private static final int MOST_SUGGESTIONS = 3;
    private static final List<OperationRow> PRODUCTS =
            List.of(ProductRows.MATMUL, ProductRows.LINEAR, ProductRows.CONVOLUTION);

    /** Another product to try. It has only the options that differ from their defaults, and a flag's value is empty. */
    private record Candidate(OperationRow row, Map<String, String> options) {
        @Override
        public String toString() {
            StringBuilder flags = new StringBuilder("--op " + row.tensorForm().name());
            options.forEach((name, value) -> flags.append((" --" + name + " " + value).stripTrailing()));
            return flags.toString();
        }
    }

    private Misfits() {}

    static String advice(FileLayer layer, List<Stored> files) {
        if (!PRODUCTS.contains(layer.row())) {
            return layer.row().tensorForm().advice();
        }
        List<String> fitting = candidates(files).stream()
                .filter(candidate -> fits(candidate, layer, files))
                .limit(MOST_SUGGESTIONS)
                .map(Candidate::toString)
                .toList();
        if (!fitting.isEmpty()) {
            return "They fit with " + String.join(", or ", fitting);
        }
        List<Stored> swapped = new ArrayList<>(files);
        Collections.swap(swapped, 0, 1);
        return layer.attempt(swapped).isPresent()
                ? "They fit with the first two files the other way round."
                : "None of the common options makes them fit.";
    }

    private static boolean fits(Candidate candidate, FileLayer asked, List<Stored> files) {
        Map<String, String> options = new HashMap<>(candidate.options());
        asked.options().inputs().forEach(input -> options.put(input.name(), ""));
        asked.options()
                .get(ProductRows.ACTIVATION)
                .ifPresent(activation -> options.put(ProductRows.ACTIVATION.name(), activation.toString()));
        return FileLayer.of(candidate.row(), options, FileScales.NONE)
                .attempt(files)
                .isPresent();
    }

    private static List<Candidate> candidates(List<Stored> files) {
        List<Candidate> candidates = new ArrayList<>();
        candidates.add(new Candidate(ProductRows.MATMUL, Map.of()));
        candidates.add(new Candidate(ProductRows.LINEAR, Map.of()));
        for (boolean channelsLast : new boolean[] {false, true}) {
            int channelAxis = channelsLast ? 1 : 3;
            int groups = Sizes.fromEnd(files.get(0).sizes(), channelAxis)
                    / Sizes.fromEnd(files.get(1).sizes(), channelAxis);
            for (int dilation = 1; dilation <= 2; dilation++) {
                for (int stride = 1; stride <= 4; stride++) {
                    for (int padding = 0; padding < 4; padding++) {
                        candidates.add(convolution(stride, padding, dilation, Math.max(1, groups), channelsLast));
                    }
                }
            }
        }
        return candidates;
    }

    private static Candidate convolution(int stride, int padding, int dilation, int groups, boolean channelsLast) {
        Map<String, String> options = new LinkedHashMap<>();
        putUnlessUsual(options, "stride", stride, 1);
        putUnlessUsual(options, "padding", padding, 0);
        putUnlessUsual(options, "dilation", dilation, 1);
        putUnlessUsual(options, "groups", groups, 1);
        if (channelsLast) {
            options.put("nhwc", "");
        }
        return new Candidate(ProductRows.CONVOLUTION, options);
    }

    private static void putUnlessUsual(Map<String, String> options, String name, int value, int usual) {
        if (value != usual) {
            options.put(name, String.valueOf(value));
        }
    }
}
