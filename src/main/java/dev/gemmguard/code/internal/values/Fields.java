package dev.gemmguard.code.internal.values;

import dev.gemmguard.GemmGuardException;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and writes the fields of the user's own objects. */
final class Fields {
    private static final ClassValue<List<Field>> OF_CLASS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> all = new ArrayList<>();
            for (Class<?> each = type; each != null && !isOfJdk(each); each = each.getSuperclass()) {
                Stream.of(each.getDeclaredFields())
                        .filter(field -> !Modifier.isStatic(field.getModifiers()))
                        .map(Fields::opened)
                        .forEach(all::add);
            }
            return List.copyOf(all);
        }
    };

    private Fields() {}

    static boolean isOfJdk(Class<?> type) {
        Module module = type.getModule();
        return module.isNamed()
                && (module.getName().startsWith("java.") || module.getName().startsWith("jdk."));
    }

    /** Those of a class and of its superclasses outside the JDK, in the order in which they are declared. */
    static List<Field> of(Class<?> type) {
        return OF_CLASS.get(type);
    }

    /** The same field in another loader's class. Empty for one that a coverage agent has added to the running class. */
    static Optional<Field> like(Field field, Class<?> type) {
        return of(type).stream()
                .filter(own -> own.getName().equals(field.getName())
                        && own.getDeclaringClass()
                                .getName()
                                .equals(field.getDeclaringClass().getName()))
                .findFirst();
    }

    /** The field that this name stands for in a class. Empty if it cannot be read. */
    static Optional<Field> named(Class<?> type, String name) {
        return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
                .flatMap(each -> Stream.of(each.getDeclaredFields()))
                .filter(field -> field.getName().equals(name))
                .findFirst()
                .filter(Field::trySetAccessible);
    }

    private static Field opened(Field field) {
        try {
            field.setAccessible(true);
            return field;
        } catch (InaccessibleObjectException e) {
            throw new GemmGuardException(
                    field.getDeclaringClass().getName()
                            + " lies in a module that is not open. Capture its numbers as arrays instead",
                    e);
        }
    }

    static @Nullable Object get(Field field, Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw new LinkageError(field + " was opened", e);
        }
    }

    static void set(Field field, Object owner, @Nullable Object value) {
        try {
            field.set(owner, value);
        } catch (IllegalAccessException e) {
            throw new LinkageError(field + " was opened", e);
        }
    }
}
