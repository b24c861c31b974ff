package dev.gemmguard.matrix;

import dev.gemmguard.operation.internal.product.ConvGeometry;
import java.util.List;

/**
 * A 2-D convolution as neural networks define it: a cross-correlation with zero padding and no bias.
 *
 * <pre>{@code Conv2d.of(1, 3, 32, 32, 16, 3, 3).withStride(2, 2).withPadding(1, 1)}</pre>
 *
 * <p>The input is NCHW, the weights OIHW and the output NCHW, unless {@link #channelsLast} makes them NHWC, OHWI and NHWC.
 */
public final class Conv2d extends Operation {
    private final ConvGeometry geometry;

    Conv2d(ConvGeometry geometry) {
        super(geometry);
        this.geometry = geometry;
    }

    public static Conv2d of(
            int images, int channels, int height, int width, int filters, int kernelHeight, int kernelWidth) {
        return new Conv2d(ConvGeometry.of(images, channels, height, width, filters, kernelHeight, kernelWidth));
    }

    public Conv2d withStride(int vertical, int horizontal) {
        return new Conv2d(geometry.withStride(vertical, horizontal));
    }

    public Conv2d withPadding(int vertical, int horizontal) {
        return new Conv2d(geometry.withPadding(vertical, horizontal));
    }

    public Conv2d withDilation(int vertical, int horizontal) {
        return new Conv2d(geometry.withDilation(vertical, horizontal));
    }

    public Conv2d withGroups(int groups) {
        return new Conv2d(geometry.withLayout(groups, geometry.channelsLast()));
    }

    public Conv2d channelsLast() {
        return new Conv2d(geometry.withLayout(geometry.groups(), true));
    }

    /** The input's four sizes, in storage order. */
    public long[] inputSizes() {
        return longs(geometry.sizesOfA());
    }

    /** The weights' four sizes, in storage order. */
    public long[] weightSizes() {
        return longs(geometry.sizesOfB());
    }

    /** The output's four sizes, in storage order. */
    public long[] outputSizes() {
        return longs(geometry.resultSizes());
    }

    /** Vertical, then horizontal. */
    public long[] stride() {
        return new long[] {geometry.y().stride(), geometry.x().stride()};
    }

    /** Vertical, then horizontal. */
    public long[] padding() {
        return new long[] {geometry.y().padding(), geometry.x().padding()};
    }

    /** Vertical, then horizontal. */
    public long[] dilation() {
        return new long[] {geometry.y().dilation(), geometry.x().dilation()};
    }

    public int groups() {
        return geometry.groups();
    }

    public boolean isChannelsLast() {
        return geometry.channelsLast();
    }

    private static long[] longs(List<Integer> sizes) {
        return sizes.stream().mapToLong(size -> size).toArray();
    }
}
