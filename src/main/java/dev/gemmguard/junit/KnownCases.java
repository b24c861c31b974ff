package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Names;
import dev.gemmguard.suite.internal.Suite;
import java.lang.reflect.Method;
import java.util.List;
import java.util.stream.Stream;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;

/** Tells a misspelt {@code gemmguard.case}, which would skip every test and leave the build green, from another test's case. */
final class KnownCases {
    private KnownCases() {}

    static void require(Settings settings, List<String> own) {
        settings.optional(Setting.CASE).filter(name -> !own.contains(name)).ifPresent(name -> {
            List<String> all = Stream.concat(
                            own.stream(),
                            Stream.of(Scope.current().shared(KnownCases.class, String[].class, KnownCases::find)))
                    .distinct()
                    .toList();
            if (!all.contains(name)) {
                throw new GemmGuardException(
                        Setting.CASE.key() + " selects nothing: " + Names.unknown("case", name, all));
            }
        });
    }

    /** A fork sees only some of the tests, so they are looked for in the class path's folders. */
    private static String[] find() {
        Stream<String> annotated = Thread.currentThread()
                .getContextClassLoader()
                .resources("")
                .filter(root -> root.getProtocol().equals("file"))
                .flatMap(root -> ReflectionSupport.findAllClassesInClasspathRoot(
                        java.net.URI.create(root.toString()), type -> true, name -> true)
                        .stream())
                .flatMap(KnownCases::of);
        return Stream.concat(annotated, Suite.caseNames()).toArray(String[]::new);
    }

    private static Stream<String> of(Class<?> type) {
        try {
            return ReflectionSupport.findMethods(type, CasePlan::isAnnotated, HierarchyTraversalMode.TOP_DOWN).stream()
                    .flatMap(method -> of(method, type));
        } catch (RuntimeException | LinkageError unloadable) {
            return Stream.empty();
        }
    }

    private static Stream<String> of(Method method, Class<?> type) {
        try {
            return CasePlan.of(method, type).cases().keySet().stream();
        } catch (RuntimeException | LinkageError e) {
            // A test that cannot list its cases fails by itself when it runs.
            return Stream.empty();
        }
    }
}
