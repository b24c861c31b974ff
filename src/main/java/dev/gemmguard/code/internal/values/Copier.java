package dev.gemmguard.code.internal.values;

import dev.gemmguard.GemmGuardException;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objenesis.Objenesis;
import org.objenesis.ObjenesisStd;

/** Makes one run's own copies of what a lambda captured, as objects of some loader's classes. Aliases stay aliases. */
public final class Copier {
    /** Without a cache, which would take a rewritten class for the one of the same name. */
    private static final Objenesis WITHOUT_CONSTRUCTORS = new ObjenesisStd(false);

    /** A value that cannot be copied. */
    public static final class NoCopy extends RuntimeException {
        private static final long serialVersionUID = 1L;

        NoCopy(String place, String what, String instead) {
            super("it captures " + place + ", " + what + ", which cannot be copied. " + instead);
        }
    }

    private final ClassLoader loader;
    private final boolean sharesWhatItCannotCopy;
    private final UnaryOperator<Object> numbers;
    private final IdentityHashMap<Object, Object> copies = new IdentityHashMap<>();

    /**
     * @param sharesWhatItCannotCopy true for a kernel, which may hold threads, a device or native memory
     * @param numbers gives the copy of a {@code float[]} or a {@code double[]}. A lone number goes through it too, unless it is whole and may be a count
     */
    public Copier(ClassLoader loader, boolean sharesWhatItCannotCopy, UnaryOperator<Object> numbers) {
        this.loader = loader;
        this.sharesWhatItCannotCopy = sharesWhatItCannotCopy;
        this.numbers = numbers;
    }

    static Class<?> load(String name, ClassLoader loader) {
        try {
            return Class.forName(name, false, loader);
        } catch (ClassNotFoundException e) {
            throw new GemmGuardException("the class " + name + " cannot be loaded again", e);
        }
    }

    Class<?> classNamed(String name) {
        return load(name, loader);
    }

    private Class<?> own(Class<?> type) {
        return type.isPrimitive() || type.getClassLoader() == loader ? type : classNamed(type.getName());
    }

    /** The place names the value in an error. */
    public @Nullable Object copy(@Nullable Object value, String place) {
        if (value instanceof Double real && real != Math.rint(real)) {
            return ((double[]) numbers.apply(new double[] {real}))[0];
        } else if (value instanceof Float real && real != Math.rint(real)) {
            return ((float[]) numbers.apply(new float[] {real}))[0];
        } else if (value == null || JdkValues.isImmutable(value)) {
            return value;
        }
        Object known = copies.get(value);
        if (known != null) {
            return known;
        }
        try {
            return remember(value, make(value, place));
        } catch (NoCopy e) {
            if (!sharesWhatItCannotCopy) {
                throw e;
            }
            return remember(value, value);
        }
    }

    <T> T remember(Object original, T copy) {
        copies.put(original, copy);
        return copy;
    }

    private Object make(Object value, String place) {
        Class<?> type = value.getClass();
        if (value instanceof float[] || value instanceof double[]) {
            return numbers.apply(value);
        } else if (type.isArray()) {
            return array(value, place);
        } else if (value instanceof Enum<?> constant) {
            return Stream.of(own(constant.getDeclaringClass()).getEnumConstants())
                    .filter(each -> ((Enum<?>) each).name().equals(constant.name()))
                    .findFirst()
                    .orElseThrow();
        } else if (value instanceof Class<?> other) {
            return own(other);
        } else if (type.isHidden() && type.getClassLoader() == loader) {
            return record(value, place);
        } else if (type.isHidden()) {
            return Lambda.formOf(value)
                    .map(form -> Lambda.rebuilt(form, this, at -> place))
                    .orElseThrow(() -> new NoCopy(
                            place, "another lambda", "Write that lambda inside this one, or make it a static method."));
        } else if (Fields.isOfJdk(type)) {
            return JdkValues.copy(value, this, place).orElseThrow(() -> unknown(type, place));
        } else if (value instanceof AutoCloseable || !hasOnlyOwnState(type)) {
            throw unknown(type, place);
        }
        return type.isRecord() ? record(value, place) : object(value, name -> true, place);
    }

    private static NoCopy unknown(Class<?> type, String place) {
        return new NoCopy(
                place,
                "a " + type.getName(),
                "Take its numbers out into arrays before the assertion, or make it inside the lambda.");
    }

    /** A superclass from the JDK has fields that cannot be reached. */
    private static boolean hasOnlyOwnState(Class<?> type) {
        Class<?> base = type;
        while (!Fields.isOfJdk(base)) {
            base = base.getSuperclass();
        }
        return base == Object.class || base == Number.class || base == Record.class;
    }

    private Object array(Object value, String place) {
        int length = Array.getLength(value);
        Object copy = remember(value, Array.newInstance(own(value.getClass().getComponentType()), length));
        if (value instanceof Object[] elements) {
            Arrays.setAll((Object[]) copy, at -> copy(elements[at], place));
        } else {
            System.arraycopy(value, 0, copy, 0, length);
        }
        return copy;
    }

    /** A lambda too has a constructor that takes each of its fields. */
    private Object record(Object value, String place) {
        Class<?> type = own(value.getClass());
        Object[] components = Fields.of(value.getClass()).stream()
                .map(field -> copy(Fields.get(field, value), place + "." + field.getName()))
                .toArray();
        try {
            Constructor<?> canonical = type.getDeclaredConstructor(
                    Fields.of(type).stream().map(Field::getType).toArray(Class<?>[]::new));
            canonical.setAccessible(true);
            return canonical.newInstance(components);
        } catch (ReflectiveOperationException e) {
            throw unknown(type, place);
        }
    }

    /** For the test itself. Its other fields are copied only where that is possible. */
    void copyFields(Object test, Predicate<String> isNeeded) {
        if (!test.getClass().isRecord()) {
            object(test, isNeeded, "this");
        }
    }

    private Object object(Object value, Predicate<String> isNeeded, String place) {
        Object copy = remember(value, WITHOUT_CONSTRUCTORS.newInstance(own(value.getClass())));
        for (Field field : Fields.of(value.getClass())) {
            try {
                Object own = copy(Fields.get(field, value), place + "." + field.getName());
                Fields.like(field, copy.getClass()).ifPresent(target -> Fields.set(target, copy, own));
            } catch (NoCopy e) {
                if (isNeeded.test(field.getName())) {
                    copies.remove(value);
                    throw e;
                }
            }
        }
        return copy;
    }
}
