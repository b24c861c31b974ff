package dev.gemmguard.tensor.internal.io.array;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Text;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Reads the part of Python's pickle format that {@code torch.save} writes for tensors and containers of them. Nothing that
 * a pickle names is ever loaded or called: names stay text, and an object of any but the few known kinds stays unread.
 */
final class Unpickler {
    /** A large model's state takes a few hundred thousand. Each makes at most one small object, so this bounds the memory. */
    private static final int MOST_STEPS = 1 << 20;

    /** A name that the pickle gives. */
    record Name(String text) {}

    /** A call of one of the tensor constructors, which is recorded and not made. */
    record ConstructorCall(String name, List<Object> arguments) {}

    /** An object of another kind, such as a device or a Namespace, with the name of what would have made it. */
    record Unread(String maker) {
        GemmGuardException refusal() {
            return refused(Text.quote(maker));
        }
    }

    /** What the pickle says of data that lies elsewhere in the archive. */
    record Reference(Object description) {}

    private static final Object NONE = new Object();

    private final ByteBuffer in;
    private final List<Object> stack = new ArrayList<>();
    private final Deque<Integer> marks = new ArrayDeque<>();
    private final Map<Integer, Object> memo = new HashMap<>();

    private Unpickler(byte[] bytes) {
        in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    static Object read(byte[] bytes) {
        Unpickler reader = new Unpickler(bytes);
        try {
            for (int steps = 0, code = reader.unsigned(); code != '.'; code = reader.unsigned()) {
                if (++steps > MOST_STEPS) {
                    throw new GemmGuardException("its pickle is past the limit of 2^20 steps");
                }
                reader.step(code);
            }
            return reader.pop();
        } catch (BufferUnderflowException
                | IndexOutOfBoundsException
                | NoSuchElementException
                | ClassCastException
                | IllegalArgumentException e) {
            throw new GemmGuardException("its pickle is damaged at byte " + reader.in.position(), e);
        }
    }

    private void step(int code) {
        switch (code) {
            case 0x80 -> in.get();
            case 0x95 -> in.getLong();
            case '(' -> marks.push(stack.size());
            case 'N' -> stack.add(NONE);
            case 0x88, 0x89 -> stack.add(code == 0x88);
            case 'K' -> stack.add((long) unsigned());
            case 'M' -> stack.add((long) Short.toUnsignedInt(in.getShort()));
            case 'J' -> stack.add((long) in.getInt());
            case 0x8a -> stack.add(longOf(bytes(unsigned())));
            case 'G' -> stack.add(Double.longBitsToDouble(Long.reverseBytes(in.getLong())));
            case 'X', 'B' -> stack.add(new String(bytes(in.getInt()), UTF_8));
            case 0x8c, 'C' -> stack.add(new String(bytes(unsigned()), UTF_8));
            case ')', ']' -> stack.add(new ArrayList<>());
            case '}' -> stack.add(new LinkedHashMap<>());
            case 't' -> stack.add(popFrom(marks.pop()));
            case 0x85, 0x86, 0x87 -> stack.add(popFrom(stack.size() - (code - 0x84)));
            case 'a', 'e' -> append(popFrom(code == 'a' ? stack.size() - 1 : marks.pop()));
            case 's', 'u' -> put(popFrom(code == 's' ? stack.size() - 2 : marks.pop()));
            case 'q', 'r', 0x94 -> memo.put(code == 'q' ? unsigned() : code == 'r' ? in.getInt() : memo.size(), top());
            case 'h', 'j' ->
                stack.add(Optional.ofNullable(memo.get(code == 'h' ? unsigned() : in.getInt()))
                        .orElseThrow());
            case 'c' -> stack.add(new Name(line() + "." + line()));
            case 0x93 ->
                stack.add(new Name(popFrom(stack.size() - 2).stream()
                        .map(String.class::cast)
                        .collect(Collectors.joining("."))));
            case 'Q' -> stack.add(new Reference(pop()));
            case 'R', 0x81 -> stack.add(call(popFrom(stack.size() - 2)));
            case 0x92 -> stack.add(call(popFrom(stack.size() - 3)));
            case 0x8f -> stack.add(new Unread("set"));
            case 0x90 -> popFrom(marks.pop());
            case 0x91 -> stack.add(popFrom(marks.pop()));
            case 0x8b -> stack.add(longOf(bytes(in.getInt())));
            case 0x8d, 0x8e, 0x96 ->
                stack.add(new String(bytes((int) Math.min(Integer.MAX_VALUE, in.getLong())), UTF_8));
            // An object's attributes.
            case 'b' -> pop();
            default -> throw refused("an object that needs the pickle opcode 0x" + Integer.toHexString(code));
        }
    }

    private static GemmGuardException refused(String what) {
        return new GemmGuardException(
                "it holds " + what
                        + ", and only tensors and lists and dictionaries of them are read. Save those instead, as in torch.save(model.state_dict(), path)");
    }

    @SuppressWarnings("unchecked") // Every list here holds objects.
    private static Object call(List<Object> parts) {
        String name = parts.get(0) instanceof Name named ? named.text() : ((Unread) parts.get(0)).maker();
        List<Object> arguments = (List<Object>) parts.get(1);
        return switch (name) {
            case "collections.OrderedDict", "collections.defaultdict" -> new LinkedHashMap<>();
            case "torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state", "torch.Size" ->
                arguments.get(0);
            case "torch._utils._rebuild_tensor_v2", "torch._utils._rebuild_tensor_v3" ->
                new ConstructorCall(name, arguments);
            default -> new Unread(name);
        };
    }

    @SuppressWarnings("unchecked") // Every list here holds objects.
    private void append(List<Object> items) {
        if (!(top() instanceof Unread)) {
            ((List<Object>) top()).addAll(items);
        }
    }

    /** Other keys could be containers that hold themselves, which must not be hashed. */
    @SuppressWarnings("unchecked") // Every map here is from text to objects.
    private void put(List<Object> pairs) {
        for (int at = 0; at < pairs.size(); at += 2) {
            if (!(top() instanceof Unread) && (pairs.get(at) instanceof String || pairs.get(at) instanceof Long)) {
                ((Map<String, Object>) top()).put(pairs.get(at).toString(), pairs.get(at + 1));
            }
        }
    }

    private int unsigned() {
        return Byte.toUnsignedInt(in.get());
    }

    private byte[] bytes(int count) {
        byte[] bytes = new byte[Objects.checkIndex(count, in.remaining() + 1)];
        in.get(bytes);
        return bytes;
    }

    private static long longOf(byte[] littleEndian) {
        long value = littleEndian.length > 0 && littleEndian[littleEndian.length - 1] < 0 ? -1 : 0;
        for (int at = littleEndian.length - 1; at >= 0; at--) {
            value = value << 8 | Byte.toUnsignedInt(littleEndian[at]);
        }
        return value;
    }

    private String line() {
        StringBuilder line = new StringBuilder();
        for (int next = unsigned(); next != '\n'; next = unsigned()) {
            line.append((char) next);
        }
        return line.toString();
    }

    private Object top() {
        return stack.get(stack.size() - 1);
    }

    private Object pop() {
        return stack.remove(stack.size() - 1);
    }

    private List<Object> popFrom(int start) {
        List<Object> tail = stack.subList(start, stack.size());
        List<Object> items = new ArrayList<>(tail);
        tail.clear();
        return items;
    }
}
