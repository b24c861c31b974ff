package dev.gemmguard.tensor.internal.io.array;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.tensor.internal.Dense;
import dev.gemmguard.tensor.internal.Size;
import dev.gemmguard.tensor.internal.Sizes;
import dev.gemmguard.tensor.internal.io.stored.ElementType;
import dev.gemmguard.tensor.internal.io.stored.MatrixFile;
import dev.gemmguard.tensor.internal.io.stored.Slice;
import dev.gemmguard.tensor.internal.io.stored.Stored;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigInteger;
import java.nio.ByteOrder;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.jspecify.annotations.Nullable;

/** What {@code torch.save} writes: a zip of a pickle that describes the tensors, and of the storages that they are views of. */
public final class TorchFile {
    private static final int LARGEST_PICKLE = 16 << 20;
    private static final int DEEPEST = 16;
    private static final int LONGEST_NAME = 1000;
    private static final int MOST_TENSORS = 1 << 16;
    private static final String PICKLE = "data.pkl";

    /** By the name of a storage class or of a dtype. */
    private static final Map<String, ElementType> TYPES = Stream.of(
                    "DoubleStorage F64",
                    "FloatStorage F32",
                    "HalfStorage F16",
                    "BFloat16Storage BF16",
                    "LongStorage I64",
                    "IntStorage I32",
                    "ShortStorage I16",
                    "CharStorage I8",
                    "ByteStorage U8",
                    "BoolStorage BOOL",
                    "ComplexFloatStorage C64",
                    "ComplexDoubleStorage C128",
                    "float8_e4m3fn F8_E4M3",
                    "float8_e5m2 F8_E5M2",
                    "float8_e4m3fnuz F8_E4M3FNUZ",
                    "float8_e5m2fnuz F8_E5M2FNUZ",
                    "float8_e8m0fnu F8_E8M0",
                    "uint16 U16",
                    "uint32 U32",
                    "uint64 U64")
            .map(row -> row.split(" ", -1))
            .collect(Collectors.toMap(row -> "torch." + row[0], row -> ElementType.valueOf(row[1])));

    /** The span is the number of stored elements from the view's first to its last. */
    private record View(
            String storage,
            ElementType type,
            long offset,
            List<Integer> sizes,
            List<Long> strides,
            int span,
            boolean conjugated,
            boolean negated) {}

    private TorchFile() {}

    public static boolean recognises(Path file) throws IOException {
        try (ZipFile zip = new ZipFile(file.toFile())) {
            return folder(zip).isPresent();
        } catch (ZipException | IllegalArgumentException e) {
            return false;
        }
    }

    private static Optional<String> folder(ZipFile zip) {
        return zip.stream()
                .map(ZipEntry::getName)
                .filter(name -> name.matches("[^/]*/data\\.pkl"))
                .map(name -> name.substring(0, name.length() - PICKLE.length()))
                .findFirst();
    }

    public static MatrixFile open(Path file, @Nullable String given) throws IOException {
        try (ZipFile zip = new ZipFile(file.toFile())) {
            String folder = folder(zip).orElseThrow(() -> new ZipException("it has no " + PICKLE));
            Map<String, Object> found = new LinkedHashMap<>();
            byte[] pickle = small(zip, folder + PICKLE);
            at(file.toString(), () -> {
                collect(Unpickler.read(pickle), "", 0, Collections.newSetFromMap(new IdentityHashMap<>()), found);
                return true;
            });
            Optional<Slice> slice = found.containsKey(given) ? Optional.empty() : Slice.in(given);
            String name = slice.isPresent() ? Slice.without(given) : given;
            List<String> tensors = found.keySet().stream()
                    .filter(key -> found.get(key) instanceof Unpickler.ConstructorCall)
                    .toList();
            // A name may lie inside an object that was not read.
            found.forEach((key, value) -> {
                if (value instanceof Unpickler.Unread unread
                        && (tensors.isEmpty() || (name != null && (name + ".").startsWith(key + ".")))) {
                    throw new GemmGuardException((key.isEmpty() ? file : file + ":" + key) + ": "
                            + unread.refusal().getMessage());
                }
            });
            String chosen = MatrixFile.choose(file, name, tensors);
            String label = (chosen.isEmpty() ? file.toString() : file + ":" + chosen)
                    + slice.map(Slice::toString).orElse("");
            View view = at(
                    label,
                    () -> view((Unpickler.ConstructorCall) Objects.requireNonNull(found.get(chosen)), folder, slice));
            ZipEntry data = zip.getEntry(view.storage());
            if (data == null
                    || data.getSize() / Npz.BEST_COMPRESSION > Files.size(file)
                    || view.offset() > data.getSize() / view.type().bytes() - view.span()) {
                throw new GemmGuardException(
                        label + ": truncated or damaged: the tensor reaches past the end of its storage");
            }
            ByteOrder order = zip.getEntry(folder + "byteorder") != null
                            && new String(small(zip, folder + "byteorder"), UTF_8).equals("big")
                    ? ByteOrder.BIG_ENDIAN
                    : ByteOrder.LITTLE_ENDIAN;
            return MatrixFile.of(
                    file,
                    label,
                    view.type().heapBytes((long) view.span() + Sizes.count(view.sizes())),
                    MatrixFile.asMatrix(view.sizes()),
                    () -> load(file, label, view, order));
        } catch (ZipException | IllegalArgumentException e) {
            throw new GemmGuardException(
                    file + ": truncated, damaged or not a file of torch.save: " + e.getMessage(), e);
        }
    }

    private static <T> T at(String label, Supplier<T> step) {
        try {
            return step.get();
        } catch (GemmGuardException e) {
            throw new GemmGuardException(label + ": " + e.getMessage(), e);
        } catch (ClassCastException | IndexOutOfBoundsException | ArithmeticException e) {
            throw new GemmGuardException(label + ": damaged: a tensor is described wrongly", e);
        }
    }

    private static byte[] small(ZipFile zip, String name) throws IOException {
        try (InputStream in = zip.getInputStream(Objects.requireNonNull(zip.getEntry(name)))) {
            byte[] bytes = in.readNBytes(LARGEST_PICKLE + 1);
            if (bytes.length > LARGEST_PICKLE) {
                throw new ZipException(name + " is past the limit of 16 MiB");
            }
            return bytes;
        }
    }

    /** Nested keys and indices are joined by dots. */
    private static void collect(Object value, String name, int depth, Set<Object> seen, Map<String, Object> tensors) {
        if (tensors.size() > MOST_TENSORS || name.length() > LONGEST_NAME) {
            throw new GemmGuardException("it is past the limit of 2^16 tensors, or of 1000 characters in a name");
        }
        String prefix = name.isEmpty() ? "" : name + ".";
        if (value instanceof Unpickler.ConstructorCall || value instanceof Unpickler.Unread) {
            tensors.put(name, value);
        } else if (depth < DEEPEST && value instanceof Map<?, ?> map && seen.add(value)) {
            map.forEach((key, each) -> collect(each, prefix + key, depth + 1, seen, tensors));
        } else if (depth < DEEPEST && value instanceof List<?> list && seen.add(value)) {
            IntStream.range(0, list.size())
                    .forEach(index -> collect(list.get(index), prefix + index, depth + 1, seen, tensors));
        }
    }

    private static View view(Unpickler.ConstructorCall tensor, String folder, Optional<Slice> slice) {
        List<Object> arguments = tensor.arguments();
        List<?> storage = (List<?>) ((Unpickler.Reference) arguments.get(0)).description();
        boolean namesDtype = tensor.name().endsWith("3");
        String typeName = ((Unpickler.Name) (namesDtype ? arguments.get(6) : storage.get(1))).text();
        ElementType type = Optional.ofNullable(TYPES.get(typeName))
                .orElseThrow(() -> new GemmGuardException(
                        "its type is " + typeName + "; save it as a float, complex or integer type"));
        List<Long> claimed = longs(arguments.get(2));
        List<Long> strides = longs(arguments.get(3));
        long offset = (Long) arguments.get(1);
        if (claimed.size() != strides.size()
                || claimed.size() > 32
                || offset < 0
                || strides.stream().anyMatch(stride -> stride < 0)) {
            throw new GemmGuardException("damaged: its sizes, strides and offset do not fit together");
        }
        List<BigInteger> shape = claimed.stream().map(BigInteger::valueOf).toList();
        List<Integer> sizes = MatrixFile.checkedSizes(
                "the tensor", slice.map(one -> one.of("the tensor", shape)).orElse(shape));
        List<Long> steps = strides.subList(strides.size() - sizes.size(), strides.size());
        long span = IntStream.range(0, sizes.size())
                .mapToLong(axis -> Math.multiplyExact(sizes.get(axis) - 1L, steps.get(axis)))
                .reduce(1, Math::addExact);
        Map<?, ?> flags = arguments.size() > (namesDtype ? 7 : 6)
                        && arguments.get(arguments.size() - 1) instanceof Map<?, ?> given
                ? given
                : Map.of();
        return new View(
                folder + "data/" + (String) storage.get(2),
                type,
                slice.map(one -> Math.addExact(offset, Math.multiplyExact(strides.get(0), one.entry())))
                        .orElse(offset),
                sizes,
                steps,
                Sizes.count(List.of(Math.toIntExact(span), type.components())) / type.components(),
                Boolean.TRUE.equals(flags.get("conj")),
                Boolean.TRUE.equals(flags.get("neg")));
    }

    private static List<Long> longs(Object list) {
        return ((List<?>) list).stream().map(Long.class::cast).toList();
    }

    private static Stored load(Path file, String label, View view, ByteOrder order) throws IOException {
        try (ZipFile zip = new ZipFile(file.toFile());
                InputStream in = zip.getInputStream(Objects.requireNonNull(zip.getEntry(view.storage())))) {
            in.skipNBytes(view.offset() * view.type().bytes());
            Dense span = view.type().read(Channels.newChannel(in), order, view.span(), 1);
            int components = view.type().components();
            Size size = components == 2
                    ? new Size(Sizes.count(Sizes.followedBy(view.sizes(), 2)) / 2, 2)
                    : MatrixFile.asMatrix(view.sizes());
            return Stored.exact(
                    label,
                    view.sizes(),
                    Dense.generate(size.rows(), size.columns(), span.isWide(), (row, column) -> {
                        int index = row * size.columns() + column;
                        long at = 0;
                        for (int axis = view.sizes().size() - 1, rest = index / components;
                                axis >= 0;
                                rest /= view.sizes().get(axis--)) {
                            at += rest % view.sizes().get(axis) * view.strides().get(axis);
                        }
                        return (view.negated() ^ (view.conjugated() && index % components == 1) ? -1 : 1)
                                * span.at((int) at * components + index % components);
                    }),
                    view.type());
        }
    }
}
