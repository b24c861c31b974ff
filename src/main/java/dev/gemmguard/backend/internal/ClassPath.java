package dev.gemmguard.backend.internal;

/** Looks for optional libraries without loading them. */
public final class ClassPath {
    private ClassPath() {}

    public static boolean has(String className) {
        return ClassPath.class.getResource("/" + className.replace('.', '/') + ".class") != null;
    }

    /** A library's constant as it is at run time. The compiler would copy in the value that GemmGuard was built with. */
    public static String constant(Class<?> type, String name) {
        try {
            return String.valueOf(type.getField(name).get(null)).strip();
        } catch (ReflectiveOperationException e) {
            return "of unknown version";
        }
    }
}
