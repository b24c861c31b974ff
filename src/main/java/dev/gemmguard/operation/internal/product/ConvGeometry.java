package dev.gemmguard.operation.internal.product;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** A convolution as one product per group: rows are output pixels, columns are filters, and k runs over the taps. */
public record ConvGeometry(int images, int channels, int filters, int groups, boolean channelsLast, Axis y, Axis x)
        implements Lowering {

    /** One spatial direction. */
    public record Axis(int size, int kernel, int stride, int padding, int dilation) {
        public Axis {
            if (size < 1 || kernel < 1 || stride < 1 || padding < 0 || dilation < 1) {
                throw new GemmGuardException(
                        "a convolution's sizes, stride and dilation must be at least 1, and its padding at least 0");
            }
        }

        public Axis withStride(int value) {
            return new Axis(size, kernel, value, padding, dilation);
        }

        public Axis withPadding(int value) {
            return new Axis(size, kernel, stride, value, dilation);
        }

        public Axis withDilation(int value) {
            return new Axis(size, kernel, stride, padding, value);
        }

        int outputs() {
            long room = size + 2L * padding - (long) dilation * (kernel - 1) - 1;
            return room < 0 ? 0 : (int) Math.min(Integer.MAX_VALUE, room / stride + 1);
        }

        /** The input coordinate that a tap reads, or -1 in the padding. */
        int source(int output, int tap) {
            long at = (long) output * stride - padding + (long) tap * dilation;
            return at >= 0 && at < size ? (int) at : -1;
        }
    }

    public ConvGeometry {
        if (images < 1
                || channels < 1
                || filters < 1
                || groups < 1
                || channels % groups != 0
                || filters % groups != 0) {
            throw new GemmGuardException("a convolution needs at least one image, and channels (" + channels
                    + ") and filters (" + filters + ") that are positive multiples of its groups (" + groups + ")");
        }
    }

    /** Checked on use, because a kernel larger than the image is fine once padding has been added. */
    public ConvGeometry checked() {
        if (y.outputs() == 0 || x.outputs() == 0) {
            throw new GemmGuardException(this + ": the dilated kernel is larger than the padded image");
        }
        double pixels = (double) images * y.outputs() * x.outputs();
        double taps = (double) channels * y.kernel() * x.kernel();
        double largest = Math.max(
                Math.max(pixels * Math.max(taps, filters), taps / groups * filters),
                (double) images * channels * y.size() * x.size());
        if (largest > Dense.MAX_ELEMENTS) {
            throw new GemmGuardException(this + ": a tensor or its lowered matrix is past the limit of 2^30 elements");
        }
        return this;
    }

    public static ConvGeometry of(
            int images, int channels, int height, int width, int filters, int kernelHeight, int kernelWidth) {
        return new ConvGeometry(
                images,
                channels,
                filters,
                1,
                false,
                new Axis(height, kernelHeight, 1, 0, 1),
                new Axis(width, kernelWidth, 1, 0, 1));
    }

    public ConvGeometry withStride(int vertical, int horizontal) {
        return withAxes(y.withStride(vertical), x.withStride(horizontal));
    }

    public ConvGeometry withPadding(int vertical, int horizontal) {
        return withAxes(y.withPadding(vertical), x.withPadding(horizontal));
    }

    public ConvGeometry withDilation(int vertical, int horizontal) {
        return withAxes(y.withDilation(vertical), x.withDilation(horizontal));
    }

    private ConvGeometry withAxes(Axis newY, Axis newX) {
        return new ConvGeometry(images, channels, filters, groups, channelsLast, newY, newX);
    }

    public ConvGeometry withLayout(int newGroups, boolean last) {
        return new ConvGeometry(images, channels, filters, newGroups, last, y, x);
    }

    @Override
    public int parts() {
        return groups;
    }

    @Override
    public Dims shape() {
        return new Dims(
                images * y.outputs() * x.outputs(), filters / groups, channels / groups * y.kernel() * x.kernel());
    }

    @Override
    public List<Integer> sizesOfA() {
        return ordered(images, channels, y.size(), x.size());
    }

    @Override
    public List<Integer> sizesOfB() {
        return ordered(filters, channels / groups, y.kernel(), x.kernel());
    }

    @Override
    public List<Integer> resultSizes() {
        return ordered(images, filters, y.outputs(), x.outputs());
    }

    private List<Integer> ordered(int outer, int depth, int height, int width) {
        return channelsLast ? List.of(outer, height, width, depth) : List.of(outer, depth, height, width);
    }

    @Override
    public int indexInA(int group, int pixel, int tap) {
        int depth = channels / groups;
        // Taps follow the weights' storage order.
        int channel = channelsLast ? tap % depth : tap / (y.kernel() * x.kernel());
        int place = channelsLast ? tap / depth : tap % (y.kernel() * x.kernel());
        int across = x.outputs();
        int down = y.outputs();
        int row = y.source(pixel / across % down, place / x.kernel());
        int column = x.source(pixel % across, place % x.kernel());
        return indexInInput(group, pixel / (across * down), channel, row, column);
    }

    /** The channel counts within the group. A row or a column of -1 is padding, and so is the answer then. */
    int indexInInput(int group, int image, int channel, int row, int column) {
        return row < 0 || column < 0
                ? -1
                : index(
                        image,
                        group * (channels / groups) + channel,
                        channels,
                        row * x.size() + column,
                        y.size() * x.size());
    }

    int tap(int channel, int row, int column) {
        return index(0, channel, channels / groups, row * x.kernel() + column, y.kernel() * x.kernel());
    }

    @Override
    public int indexInB(int group, int tap, int filter) {
        return (group * (filters / groups) + filter) * (channels / groups * y.kernel() * x.kernel()) + tap;
    }

    @Override
    public int indexInC(int group, int pixel, int filter) {
        int area = y.outputs() * x.outputs();
        return index(pixel / area, group * (filters / groups) + filter, filters, pixel % area, area);
    }

    private int index(int image, int channel, int depth, int place, int area) {
        return channelsLast ? (image * area + place) * depth + channel : (image * depth + channel) * area + place;
    }

    @Override
    public List<String> axes() {
        return channelsLast ? List.of("image", "y", "x", "channel") : List.of("image", "channel", "y", "x");
    }

    @Override
    public boolean isInRowOrder() {
        return false;
    }

    @Override
    public String partName(int part) {
        return "group " + part;
    }

    @Override
    public String toString() {
        return "conv:" + images + "x" + channels + "x" + y.size() + "x" + x.size() + ":" + filters + "x" + y.kernel()
                + "x" + x.kernel()
                + option("stride", y.stride(), x.stride(), 1) + option("padding", y.padding(), x.padding(), 0)
                + option("dilation", y.dilation(), x.dilation(), 1) + option("groups", groups, groups, 1)
                + (channelsLast ? ",nhwc" : "");
    }

    private static String option(String name, int vertical, int horizontal, int usual) {
        if (vertical != horizontal) {
            return "," + name + "=" + vertical + "x" + horizontal;
        }
        return vertical == usual ? "" : "," + name + "=" + vertical;
    }

    /** What the operands' sizes leave unsaid, under the keys of an exported probe and of the subjects' protocol. */
    public Map<String, Object> options() {
        return new TreeMap<>(Map.of(
                "stride",
                List.of(y.stride(), x.stride()),
                "padding",
                List.of(y.padding(), x.padding()),
                "dilation",
                List.of(y.dilation(), x.dilation()),
                "groups",
                groups,
                "layout",
                channelsLast ? "nhwc" : "nchw"));
    }
}
