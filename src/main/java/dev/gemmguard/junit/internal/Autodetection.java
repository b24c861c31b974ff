package dev.gemmguard.junit.internal;

import dev.gemmguard.backend.internal.ClassPath;
import java.util.Map;
import java.util.ServiceLoader;
import org.junit.jupiter.api.extension.Extension;
import org.junit.platform.engine.ConfigurationParameters;

/**
 * Has JUnit load {@link EndOfTest} for plain tests too, while one run lasts. A project's own choice comes first, and no
 * other library's extension is switched on by it. Where it stays off, {@link EndOfSession} fails the run instead.
 */
final class Autodetection implements AutoCloseable {
    private static final String ENABLED = "junit.jupiter.extensions.autodetection.enabled";
    private static final String INCLUDE = "junit.jupiter.extensions.autodetection.include";

    /** This class came with JUnit 5.12, so its presence shows that JUnit knows the setting {@link #INCLUDE}. */
    private static final String MARK_OF_FILTERS = "org.junit.jupiter.api.extension.PreInterruptCallback";

    static final Autodetection UNTOUCHED = new Autodetection(Map.of());

    private final Map<String, String> properties;

    private Autodetection(Map<String, String> properties) {
        this.properties = properties;
        properties.forEach(System::setProperty);
    }

    static Autodetection switchOn(ConfigurationParameters parameters) {
        boolean isChosen = parameters.get(ENABLED).isPresent()
                || parameters.get(INCLUDE).isPresent()
                || System.getProperty(ENABLED) != null;
        return isChosen || !loadsOursAlone()
                ? UNTOUCHED
                : new Autodetection(Map.of(ENABLED, "true", INCLUDE, EndOfTest.class.getName()));
    }

    private static boolean loadsOursAlone() {
        return ClassPath.has(MARK_OF_FILTERS)
                || (ClassPath.has("org.junit.jupiter.api.extension.Extension")
                        && ServiceLoader.load(Extension.class).stream().count() == 1);
    }

    @Override
    public void close() {
        properties.keySet().forEach(System::clearProperty);
    }
}
