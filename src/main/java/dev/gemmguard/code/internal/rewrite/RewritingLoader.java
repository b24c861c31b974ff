package dev.gemmguard.code.internal.rewrite;

import dev.gemmguard.GemmGuardException;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.util.Optional;
import java.util.regex.Pattern;

/** Loads the user's classes and their libraries again, rewritten. The JDK, the test framework and GemmGuard stay as they are. */
public final class RewritingLoader extends ClassLoader {
    public static final String NAME = "gemmguard-draws";

    private static final Pattern FRAMEWORKS = Pattern.compile("org\\.(junit|opentest4j|hamcrest|jacoco)\\..*");

    private static final String OWN_PLACE = placeOf(
                    RewritingLoader.class.getName(), RewritingLoader.class.getClassLoader())
            .orElse("");

    public final SourceLines lines = new SourceLines();
    public final RoundingControl control;

    public RewritingLoader(ClassLoader original) {
        super(NAME, original);
        String name = RandomRounding.class.getName();
        byte[] code = bytesOf(name, RandomRounding.class.getClassLoader()).orElseThrow();
        try {
            control = (RoundingControl)
                    defineClass(name, code, 0, code.length).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("the arithmetic of the draws could not be loaded", e);
        }
    }

    /** A class file as the compiler wrote it, without what a coverage agent adds to the running class. */
    public static Optional<byte[]> bytesOf(String name, ClassLoader loader) {
        try (InputStream in = loader.getResourceAsStream(fileOf(name))) {
            return in == null ? Optional.empty() : Optional.of(in.readAllBytes());
        } catch (IOException e) {
            throw new GemmGuardException("the class file of " + name + " could not be read: " + e.getMessage(), e);
        }
    }

    private static String fileOf(String name) {
        return name.replace('.', '/') + ".class";
    }

    /** The jar or the folder that a class lies in. */
    private static Optional<String> placeOf(String name, ClassLoader loader) {
        return Optional.ofNullable(loader.getResource(fileOf(name)))
                .map(URL::toString)
                .map(url -> url.replace(fileOf(name), ""));
    }

    private boolean isShared(String name) {
        return FRAMEWORKS.matcher(name).matches()
                || OutsideCalls.isFunctionLibrary(name.replace('.', '/'))
                || placeOf(name, getParent())
                        .map(place -> place.startsWith("jrt:") || place.equals(OWN_PLACE))
                        .orElse(true);
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        synchronized (getClassLoadingLock(name)) {
            Class<?> known = findLoadedClass(name);
            if (known != null) {
                return known;
            } else if (name.startsWith("java.") || isShared(name)) {
                return getParent().loadClass(name);
            }
            byte[] code = rewritten(name);
            return defineClass(name, code, 0, code.length);
        }
    }

    private byte[] rewritten(String name) throws ClassNotFoundException {
        byte[] original = bytesOf(name, getParent()).orElseThrow(() -> new ClassNotFoundException(name));
        try {
            return ClassRewriter.rewrite(original, lines);
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new RoundingControl.Stopped("its class " + name + " cannot be rewritten: " + e.getMessage(), false);
        }
    }
}
