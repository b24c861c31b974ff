package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Names;
import dev.gemmguard.internal.Text;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the text form of an operation. */
final class OperationParser {
    private static final Pattern CONVOLUTION = Pattern.compile("conv:([^:,]*):([^:,]*)(?:,(.*))?");

    private OperationParser() {}

    static Lowering parse(String text) {
        String spelled =
                text.replaceAll("[\\s\\h]", "").toLowerCase(Locale.ROOT).replace('\u00d7', 'x');
        if (spelled.startsWith("batch")) {
            int[] sizes =
                    sizes(spelled.replaceFirst("batch:", ""), 4, text, "batch:COUNTxMxNxK, such as batch:8x64x64x32");
            return Stacked.batch(sizes[0], new Dims(sizes[1], sizes[2], sizes[3]));
        }
        if (spelled.startsWith("conv")) {
            return convolution(spelled, text);
        }
        int[] sizes = sizes(spelled, 3, text, "MxNxK, such as 64x512x4096");
        return Lowering.plain(sizes[0], sizes[1], sizes[2]);
    }

    private static ConvGeometry convolution(String spelled, String text) {
        String form = "conv:NxCxHxW:FILTERSxHxW[,stride=S][,padding=P][,dilation=D][,groups=G][,nhwc]";
        Matcher parts = CONVOLUTION.matcher(spelled);
        if (!parts.matches()) {
            throw malformed(text, form);
        }
        int[] input = sizes(parts.group(1), 4, text, form);
        int[] filter = sizes(parts.group(2), 3, text, form);
        ConvGeometry conv = ConvGeometry.of(input[0], input[1], input[2], input[3], filter[0], filter[1], filter[2]);
        for (String option :
                parts.group(3) == null ? new String[0] : parts.group(3).split(",", -1)) {
            String name = option.replaceFirst("=.*", "");
            String value = option.replaceFirst("[^=]*=?", "");
            Supplier<int[]> pair = () -> sizes(value.contains("x") ? value : value + "x" + value, 2, text, form);
            conv = switch (name) {
                case "stride" -> conv.withStride(pair.get()[0], pair.get()[1]);
                case "padding" -> conv.withPadding(pair.get()[0], pair.get()[1]);
                case "dilation" -> conv.withDilation(pair.get()[0], pair.get()[1]);
                case "groups" -> conv.withLayout(sizes(value, 1, text, form)[0], conv.channelsLast());
                case "nhwc" -> conv.withLayout(conv.groups(), true);
                default ->
                    throw new GemmGuardException(Names.unknown(
                            "convolution option", name, List.of("stride", "padding", "dilation", "groups", "nhwc")));
            };
        }
        return conv.checked();
    }

    private static int[] sizes(String spelled, int count, String text, String form) {
        if (!spelled.matches("\\d{1,9}(x\\d{1,9}){" + (count - 1) + "}")) {
            throw malformed(text, form);
        }
        return Arrays.stream(spelled.split("x", -1)).mapToInt(Integer::parseInt).toArray();
    }

    private static GemmGuardException malformed(String text, String form) {
        return new GemmGuardException("shape " + Text.quote(text) + " is not of the form " + form);
    }
}
