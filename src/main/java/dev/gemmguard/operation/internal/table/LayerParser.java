package dev.gemmguard.operation.internal.table;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import dev.gemmguard.operation.internal.Case;
import dev.gemmguard.operation.internal.Computation;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.formula.HardData;
import dev.gemmguard.operation.internal.product.ConvGeometry;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.operation.internal.product.Stacked;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Reads the text form of any operation: its name, sizes after colons, and options after commas. */
public final class LayerParser {
    private final OperationRow row;
    private final List<String> sizes;
    private final Options options;

    private LayerParser(String text) {
        List<String> parts = List.of(text.replaceAll("[\\s\\h]", "")
                .toLowerCase(Locale.ROOT)
                .replace('\u00d7', 'x')
                .split(",", -1));
        List<String> fields = List.of(parts.get(0).split(":", -1));
        // A plain product goes without its name.
        boolean isNamed = fields.size() > 1 || fields.get(0).matches("[a-z-]{2,}");
        row = isNamed
                ? Names.find(
                        "kind of layer",
                        fields.get(0),
                        Operations.ALL,
                        each -> each.text().name())
                : ProductRows.PRODUCT;
        sizes = fields.subList(isNamed ? 1 : 0, fields.size());
        options = row.read(Option.Front.TEXT, byName(parts.subList(1, parts.size())));
    }

    private static Map<String, String> byName(List<String> options) {
        Map<String, String> byName = new LinkedHashMap<>();
        for (String option : options) {
            String[] sides = option.split("=", 2);
            String value = sides.length > 1 ? sides[1] : "";
            if (!byName.computeIfAbsent(sides[0], unused -> value).equals(value)) {
                throw new GemmGuardException(sides[0] + " has two values");
            }
        }
        return byName;
    }

    public static Computation parse(String text) {
        return read("layer", text, parser -> parser.build(parser.sizes));
    }

    /** What a matrix kernel can be given: no more than a product, a batch or a convolution. */
    public static Lowering parseShape(String text) {
        Computation parsed = read("shape", text, parser -> parser.build(parser.sizes));
        if (parsed instanceof Stacked || parsed instanceof ConvGeometry) {
            return (Lowering) parsed;
        }
        throw new GemmGuardException("shape " + Text.quote(text) + " is a layer, and not of the form "
                + ProductRows.PRODUCT.text().form());
    }

    /** A layer on each kind of seeded data. A name without sizes stands for the operation's standard cases. */
    public static List<Case> standardCases(String text) {
        return standardCases(text, List.of());
    }

    /** The same without some kinds of data, or some groups of edges. */
    public static List<Case> standardCases(String text, List<String> without) {
        return read("layer", text, parser -> parser.cases(without));
    }

    /**
     * The layer of a text that has no sizes, with operands of the given ones. A formula keeps its usual rows, which a kernel may
     * count on. Empty if the text fixes the sizes, or if they do not fit.
     */
    public static Optional<Computation> atSizes(String text, List<List<Integer>> inputSizes) {
        LayerParser parser = new LayerParser(text);
        List<String> sizes = FormulaRows.ALL.contains(parser.row)
                ? List.of(HardData.ROWS + "x" + Sizes.fromEnd(inputSizes.get(0), 1))
                : inputSizes.stream()
                        .limit(parser.row.text().fields())
                        .map(Sizes::spell)
                        .toList();
        try {
            return parser.sizes.isEmpty() ? Optional.of(parser.build(sizes)) : Optional.empty();
        } catch (GemmGuardException misfit) {
            return Optional.empty();
        }
    }

    private static <T> T read(String what, String text, Function<LayerParser, T> reader) {
        try {
            return reader.apply(new LayerParser(text));
        } catch (GemmGuardException e) {
            throw new GemmGuardException(what + " " + Text.quote(text) + ": " + e.getMessage(), e);
        }
    }

    private Computation build(List<String> given) {
        SizeFields fields = new SizeFields(given, row.text().form());
        if (given.size() > row.text().fields()) {
            throw fields.malformed();
        }
        return row.text().build().apply(fields, options);
    }

    private List<Case> cases(List<String> without) {
        List<OperationRow.StandardCase> standard = row.text().standard().apply(options);
        if (!sizes.isEmpty() || standard.isEmpty()) {
            Computation layer = build(sizes);
            return seeded(layer, kindsOf(layer), without, true);
        }
        List<Case> cases = new ArrayList<>();
        for (OperationRow.StandardCase each : standard) {
            if (!each.isShort() || Edges.without(without, false).has(Edges.Group.SHORT)) {
                Computation layer = build(List.of(each.sizes().split(":", -1)));
                cases.addAll(
                        seeded(layer, each.kind().map(List::of).orElse(kindsOf(layer)), without, each.isThorough()));
            }
        }
        return cases;
    }

    public static List<String> kindsOf(Computation layer) {
        return Stream.concat(layer.kinds().stream(), layer.hasEdges() ? Stream.of(Edges.KIND) : Stream.empty())
                .toList();
    }

    private static List<Case> seeded(Computation layer, List<String> kinds, List<String> without, boolean isThorough) {
        return kinds.stream()
                .filter(kind -> !without.contains(kind))
                .map(kind -> Case.standard(kind, layer, Edges.without(without, isThorough)))
                .toList();
    }
}
