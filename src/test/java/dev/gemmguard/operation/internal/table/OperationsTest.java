package dev.gemmguard.operation.internal.table;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import dev.gemmguard.internal.Disk;
import dev.gemmguard.testing.Checks;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OperationsTest {
    @ParameterizedTest
    @CsvSource({
        "linear:4x8:2, relu",
        "linear:4x8:2, bias",
        "conv:1x2x5x5:2x3x3, nhwc",
        "attention:4x8, causal",
        "attention:4x8, sinks",
        "rope:4x8, interleaved",
        "rms-norm:4x8, residual",
        "solve:4x4:4x1, positive-definite"
    })
    void every_flag_takes_the_same_values(String layer, String flag) {
        String off = spelt(layer);
        String on = spelt(layer + "," + flag);
        assertNotEquals(off, on);
        assertEquals(
                List.of(on, off),
                Stream.of("=true", "=false")
                        .map(value -> spelt(layer + "," + flag + value))
                        .toList());
        assertThat(Checks.error(() -> spelt(layer + "," + flag + "=maybe")), containsString("'maybe'"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rope:4x8,interleaved=0   | rope:4x8
            rope:4x8,interleaved=1   | rope:4x8,interleaved
            linear:4x8:2,relu=0      | linear:4x8:2
            linear:4x8:2,relu,relu   | linear:4x8:2,relu
            Linear:4 x 8:2, Bias     | linear:4x8:2,bias
            """)
    void two_spellings_are_one_layer(String text, String plain) {
        assertEquals(spelt(plain), spelt(text));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            attention:4x8,scale=1,scale=2 | scale has two values
            attention:4x8,window=2.5      | window takes a whole number
            attention:4x8,soft-cap=-1     | soft-cap takes a number that is not negative
            rms-norm:4x8,epsilon          | epsilon takes a number
            softmax:4x8,epsilon=1         | unknown softmax option 'epsilon'
            linear:4x8:2:2                | not of the form linear:X:N
            linear:4x8:2,relu,gelu        | more than one activation
            """)
    void a_bad_option_is_refused(String text, String message) {
        assertThat(Checks.error(() -> spelt(text)), containsString(message));
    }

    @Test
    void the_manual_has_a_row_with_the_options_of_each_layer() {
        for (OperationRow row : Operations.ALL) {
            String name = row.text().name();
            if (!Set.of("product", "batch").contains(name)) {
                Set<String> options = row.optionsIn(Option.Front.TEXT).stream()
                        .map(Option::name)
                        // One sentence gives these for all formulas.
                        .filter(option -> !Set.of("from", "to").contains(option))
                        .collect(Collectors.toCollection(TreeSet::new));
                assertEquals(options, documentedOptions(name), name);
            }
        }
    }

    @Test
    void the_manual_has_each_flag_of_compare() {
        String page = Disk.read(Path.of("docs/command-line.md"));
        Operations.OF_TENSORS.stream()
                .flatMap(row -> row.optionsIn(Option.Front.TENSORS).stream())
                .forEach(option -> assertThat(page, containsString("`--" + option.name())));
    }

    private static String spelt(String text) {
        return LayerParser.parse(text).toString();
    }

    /** The words in code type in the column Options, in the table's row that has the layer's name in its first cell. */
    private static Set<String> documentedOptions(String name) {
        int column = -1;
        for (String page : List.of("layers", "formulas", "algorithms")) {
            for (String line : Disk.read(Path.of("docs", page + ".md")).lines().toList()) {
                List<String> cells = List.of(line.split(" *\\| *", -1));
                column = !line.startsWith("|") ? -1 : column < 0 ? indexOfOptions(cells) : column;
                if (column > 0 && words(cells.get(1)).contains(name)) {
                    return words(cells.get(column));
                }
            }
        }
        throw new AssertionError("no table of the manual has " + name);
    }

    private static int indexOfOptions(List<String> headings) {
        return Math.max(headings.indexOf("Options"), headings.indexOf("Options, after commas"));
    }

    private static Set<String> words(String cell) {
        return Pattern.compile("`([a-z][a-z-]*)[^`]*`")
                .matcher(cell)
                .results()
                .map(match -> match.group(1))
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
