package dev.gemmguard.operation.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Sizes;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** What a convolution has besides its sizes. Each pair is vertical, then horizontal. */
public record ConvOptions(
        List<Integer> stride, List<Integer> padding, List<Integer> dilation, int groups, boolean channelsLast) {
    public static final ConvOptions NONE = of(name -> Optional.empty());

    /** Reads the options by name. A pair is {@code 2x1}, or one number for both. */
    public static ConvOptions of(Function<String, Optional<String>> option) {
        return new ConvOptions(
                numbers("stride", option.apply("stride").orElse("1"), 2),
                numbers("padding", option.apply("padding").orElse("0"), 2),
                numbers("dilation", option.apply("dilation").orElse("1"), 2),
                numbers("groups", option.apply("groups").orElse("1"), 1).get(0),
                option.apply("nhwc").isPresent());
    }

    private static List<Integer> numbers(String name, String text, int most) {
        if (!text.matches("\\d{1,9}(x\\d{1,9}){0," + (most - 1) + "}")) {
            throw new GemmGuardException(name + " takes a number" + (most > 1 ? " or a pair such as 2x1" : "")
                    + ", not " + Text.quote(text));
        }
        List<Integer> numbers =
                Stream.of(text.split("x", -1)).map(Integer::valueOf).toList();
        return List.of(numbers.get(0), Sizes.fromEnd(numbers, 1));
    }

    /** The input is images, channels, height and width, in any layout; the filters are their count, height and width. */
    public ConvGeometry convolution(List<Integer> input, List<Integer> filters) {
        return ConvGeometry.of(
                        input.get(0),
                        input.get(1),
                        input.get(2),
                        input.get(3),
                        filters.get(0),
                        filters.get(1),
                        filters.get(2))
                .withLayout(groups, channelsLast)
                .withPadding(padding.get(0), padding.get(1))
                .withStride(stride.get(0), stride.get(1))
                .withDilation(dilation.get(0), dilation.get(1))
                .checked();
    }

    /** As the command line takes them, where both of each pair are the same. */
    public String flags() {
        return (stride.equals(NONE.stride) ? "" : " --stride " + stride.get(0))
                + (padding.equals(NONE.padding) ? "" : " --padding " + padding.get(0))
                + (dilation.equals(NONE.dilation) ? "" : " --dilation " + dilation.get(0))
                + (groups == 1 ? "" : " --groups " + groups)
                + (channelsLast ? " --nhwc" : "");
    }
}
