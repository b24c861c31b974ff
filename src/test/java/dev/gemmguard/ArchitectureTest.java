package dev.gemmguard;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.empty;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.matrix.Gemm;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final List<List<String>> LINES = List.of(
            List.of("precision"),
            List.of("tensor"),
            List.of("operation"),
            List.of("matrix"),
            List.of("emulation"),
            List.of("config"),
            List.of("result"),
            List.of("accuracy", "probe", "timing", "contract", "backend"),
            List.of("golden"),
            List.of("suite"),
            List.of("report"),
            List.of("junit", "cli"));
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .importUrl(Gemm.class.getProtectionDomain().getCodeSource().getLocation());

    @Test
    void each_package_depends_only_on_the_lines_above_its_own() {
        for (int line = 0; line < LINES.size(); line++) {
            for (String name : LINES.get(line)) {
                String[] forbidden = LINES.stream()
                        .skip(line)
                        .flatMap(List::stream)
                        .filter(other -> !other.equals(name))
                        .map(other -> "dev.gemmguard." + other + "..")
                        .toArray(String[]::new);
                noClasses()
                        .that()
                        .resideInAnyPackage("dev.gemmguard." + name + "..", "dev.gemmguard", "dev.gemmguard.internal")
                        .should()
                        .dependOnClassesThat()
                        .resideInAnyPackage(forbidden)
                        .check(PRODUCT);
            }
        }
    }

    @Test
    void no_two_packages_depend_on_each_other() {
        slices().matching("dev.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void optional_libraries_stay_in_their_corners() {
        Map.of(
                        "picocli..",
                        "..cli..",
                        "jcuda..",
                        "..backend..",
                        "org.bytedeco..",
                        "..backend.internal",
                        "org.junit..",
                        "..junit..")
                .forEach((library, corner) -> noClasses()
                        .that()
                        .resideOutsideOfPackage(corner)
                        .and()
                        .haveNameNotMatching(".*\\.OpenBlas(Product|Panels)\\b.*")
                        .should()
                        .dependOnClassesThat()
                        .resideInAPackage(library)
                        .check(PRODUCT));
    }

    @Test
    void the_public_types_are_those_that_the_manual_lists() {
        String manual = Disk.read(Path.of("docs/java.md"));
        assertThat(
                PRODUCT.stream()
                        .filter(type -> type.isTopLevelClass()
                                && type.getModifiers().contains(JavaModifier.PUBLIC)
                                && !type.getPackageName().matches(".*\\.(internal.*|cli)"))
                        .map(type -> type.getSimpleName())
                        .filter(name -> !manual.contains("`" + name + "`"))
                        .toList(),
                empty());
    }
}
