package dev.gemmguard.backend.internal;

/** Looks for optional libraries without loading them. */
public final class ClassPath {
    private ClassPath() {}

    public static boolean has(String className) {
        return ClassPath.class.getResource("/" + className.replace('.', '/') + ".class") != null;
    }
}
