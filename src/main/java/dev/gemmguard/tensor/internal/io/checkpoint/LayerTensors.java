package dev.gemmguard.tensor.internal.io.checkpoint;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Scaled;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Slice;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A layer's tensors in a checkpoint, by what follows the layer's name. Of stacked experts, one may be chosen. */
final class LayerTensors {
    /** What describes the layer's input, its output or its cache, and has no bearing on the weight. */
    private static final Pattern NOT_OF_WEIGHT = Pattern.compile(
            "[._](bias|(input|output|[qkv]|kv|prob)_(global_)?(scale|zero_point)(_ub|_inv)?|(input|output)_quantizer\\._amax)");

    final String label;

    private final Shards shards;
    private final String layer;
    private final Optional<Slice> expert;
    private final BigInteger experts;

    /** The weight's ending tells how many experts there are. */
    LayerTensors(Shards shards, String layer, String weight, Optional<Slice> expert) {
        this.shards = shards;
        this.layer = layer;
        this.expert = expert;
        label = shards.file + ":" + layer + expert.map(Slice::toString).orElse("");
        List<BigInteger> shape = shards.holding(layer + weight).shape(layer + weight);
        require(
                expert.isEmpty() || shape.size() > 2,
                "its weight has the shape " + shape + ", which is no stack of experts");
        experts = shape.isEmpty() ? BigInteger.ONE : shape.get(0);
    }

    String name(String ending) {
        return layer + ending;
    }

    boolean has(String ending) {
        return shards.has(name(ending));
    }

    /** Empty where there is no such tensor. */
    String dtype(String ending) {
        return has(ending) ? shards.holding(name(ending)).dtype(name(ending)) : "";
    }

    /** What all experts share is taken whole. */
    private Optional<Slice> slice(String ending) {
        List<BigInteger> shape = shards.holding(name(ending)).shape(name(ending));
        return !shape.isEmpty() && shape.get(0).equals(experts) && !ending.endsWith("_shape")
                ? expert
                : Optional.empty();
    }

    List<Integer> sizes(String ending) {
        return shards.holding(name(ending)).sizes(name(ending), slice(ending));
    }

    MatrixFile open(String ending) {
        return shards.holding(name(ending)).tensor(name(ending), slice(ending));
    }

    Optional<Dense> load(String ending) {
        return has(ending) ? Optional.of(open(ending).load().values()) : Optional.empty();
    }

    Dense needed(String ending) {
        requirePresent(ending);
        return open(ending).load().values();
    }

    Dense bytes(String ending) {
        requirePresent(ending);
        return shards.holding(name(ending)).bytes(name(ending));
    }

    private void requirePresent(String ending) {
        require(
                has(ending),
                "its weight is quantised, but there is no " + name(ending)
                        + ", and no index beside the file that places it in another shard");
    }

    /** A tensor that a reading leaves out may change what the weight means. */
    void requireOnly(String... understood) {
        shards.names().stream()
                .filter(name -> name.startsWith(layer + ".")
                        || (name.startsWith(layer + "_") && name.indexOf('.', layer.length()) < 0))
                .map(name -> name.substring(layer.length()))
                .filter(ending -> !List.of(understood).contains(ending)
                        && !NOT_OF_WEIGHT.matcher(ending).matches())
                .findFirst()
                .ifPresent(ending -> {
                    throw error("it has a tensor " + Text.quote(name(ending))
                            + ", which is not understood and may change what the weight means. To ignore it, read "
                            + name(understood[0]) + " raw, and give any scales apart");
                });
    }

    void requireEveryShard() {
        shards.absent().ifPresent(shard -> {
            throw error(shard + " is not here, and no index says whether it holds scales or zero points of this layer");
        });
    }

    /** A weight of so many rows and k columns, which is read when it is loaded. */
    MatrixFile lazily(List<Integer> leading, long k, Function<Size, Dense> read) {
        List<Integer> sizes = MatrixFile.checkedSizes(
                label,
                Stream.concat(leading.stream().map(BigInteger::valueOf), Stream.of(BigInteger.valueOf(k)))
                        .toList());
        Size size = Size.of(sizes);
        return MatrixFile.of(
                shards.file,
                label,
                (4L + Scaled.BYTES_PER_ELEMENT) * size.elements(),
                size,
                () -> Stored.exact(label, sizes, read.apply(size), ElementType.F32));
    }

    void require(boolean holds, String otherwise) {
        if (!holds) {
            throw error(otherwise);
        }
    }

    GemmGuardException error(String cause) {
        return new GemmGuardException(label + ": " + cause);
    }
}
