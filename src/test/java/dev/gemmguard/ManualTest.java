package dev.gemmguard;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.empty;
import static org.hamcrest.Matchers.greaterThan;
import static org.hamcrest.Matchers.hasItem;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Scope;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.config.internal.Settings;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.testing.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.testkit.engine.EngineTestKit;
import org.junit.platform.testkit.engine.Events;

class ManualTest {
    private static List<Path> sources(String folder) throws IOException {
        try (Stream<Path> files = Files.walk(Path.of(folder))) {
            return files.filter(file -> file.toString().endsWith(".java")).toList();
        }
    }

    private static List<Path> pages() {
        // .ci/compatibility names each release's manual.
        Path home = Path.of(System.getProperty("manual", ""));
        return Stream.concat(Stream.of(home.resolve("README.md")), Disk.list(home.resolve("docs"), ".md").stream())
                .toList();
    }

    @Test
    void every_java_sample_is_a_piece_of_compiled_code() throws IOException {
        String code = Stream.concat(sources("src/test").stream(), sources("examples").stream())
                .map(Disk::read)
                .collect(Collectors.joining())
                .replaceAll("\\s", "");
        List<String> samples = pages().stream()
                .flatMap(page -> Pattern.compile("(?s)```java\n(.*?)```")
                        .matcher(Disk.read(page))
                        .results())
                .map(found -> found.group(1))
                .toList();
        assertThat(samples.size(), greaterThan(2));
        assertThat(
                samples.stream()
                        .filter(sample -> !code.contains(sample.replaceAll("\\s", "")))
                        .toList(),
                empty());
    }

    @Test
    void the_example_project_compiles(@TempDir Path classes) throws IOException {
        Stream<String> options =
                Stream.of("-proc:none", "-d", classes.toString(), "-cp", System.getProperty("java.class.path"));
        assertEquals(
                0,
                javax.tools.ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                null,
                                null,
                                Stream.concat(
                                                options,
                                                sources("examples/guarded-kernel").stream()
                                                        .map(Path::toString))
                                        .toArray(String[]::new)));
    }

    @Test
    void links_lead_somewhere_and_every_key_and_setting_is_documented() {
        for (Path page : pages()) {
            Pattern.compile("]\\((?!http)([^)#]+)")
                    .matcher(Disk.read(page))
                    .results()
                    .forEach(link ->
                            assertTrue(Files.exists(page.resolveSibling(link.group(1))), page + ": " + link.group(1)));
        }
        for (Path page : pages()) {
            Pattern.compile("]\\(([\\w./-]*)#([\\w-]+)\\)")
                    .matcher(Disk.read(page))
                    .results()
                    .forEach(link -> assertThat(
                            page + ": " + link.group(),
                            Disk.read(link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1)))
                                    .lines()
                                    .filter(line -> line.startsWith("#"))
                                    .map(line -> line.toLowerCase(Locale.ROOT)
                                            .replaceAll("^#+ |[^\\w -]", "")
                                            .replace(' ', '-'))
                                    .toList(),
                            hasItem(link.group(2))));
        }
        Arrays.stream(Limit.values())
                .forEach(
                        limit -> assertThat(Disk.read(Path.of("docs/profiles.md")), containsString("`" + limit + "`")));
        Arrays.stream(Setting.values())
                .forEach(setting ->
                        assertThat(Disk.read(Path.of("docs/java.md")), containsString("`" + setting.key() + "`")));
    }

    @Test
    @Slow
    void the_samples_run(@TempDir Path noGoldens) {
        try (Scope unused = Scope.ofRun(() -> Settings.USUAL)) {
            Events tests = EngineTestKit.engine("junit-jupiter")
                    .selectors(
                            DiscoverySelectors.selectClass(ManualSamples.class),
                            DiscoverySelectors.selectClass(ReleasedSamples.class))
                    .configurationParameter(Setting.GOLDEN.key(), noGoldens.toString())
                    .execute()
                    .allEvents();
            assertThat(tests.failed().list(), empty());
            assertThat(tests.succeeded().count(), greaterThan(100L));
        }
    }
}
