package dev.gemmguard;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.empty;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.gemmguard.backend.Origin;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.internal.FlatKernel;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.matrix.internal.Lowered;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final List<List<String>> LINES = List.of(
            List.of("precision"),
            List.of("tensor"),
            List.of("formula", "code"),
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
    /** The manual gives these enums their packages. They depend on nothing, so any line may use them. */
    private static final DescribedPredicate<JavaClass> PLAIN_VALUES =
            JavaClass.Predicates.belongToAnyOf(Origin.class, dev.gemmguard.timing.Verdict.class);

    private static final List<List<String>> STAGES = List.of(
            List.of("reference"),
            List.of("model"),
            List.of("product", "attention", "formula", "code", "backward", "budget", "explanation"),
            List.of("fingerprint"),
            List.of("diagnosis"),
            List.of("verdict"));

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .importUrl(Gemm.class.getProtectionDomain().getCodeSource().getLocation());

    @Test
    void only_the_part_of_guava_that_is_in_the_jar_is_used() {
        noClasses()
                .should()
                .dependOnClassesThat(JavaClass.Predicates.resideInAPackage("com.google.common..")
                        .and(DescribedPredicate.not(JavaClass.Predicates.resideInAPackage("com.google.common.base"))))
                .check(PRODUCT);
    }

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
                        .dependOnClassesThat(JavaClass.Predicates.resideInAnyPackage(forbidden)
                                .and(DescribedPredicate.not(PLAIN_VALUES)))
                        .check(PRODUCT);
            }
        }
    }

    @Test
    void each_stage_knows_only_those_before_it_and_none_that_judges_knows_an_operation() {
        for (int stage = 0; stage < STAGES.size(); stage++) {
            for (String name : STAGES.get(stage)) {
                noClasses()
                        .that()
                        .resideInAPackage("..accuracy.internal." + name)
                        .should()
                        .dependOnClassesThat()
                        .resideInAnyPackage(Stream.concat(
                                        STAGES.stream().skip(stage).flatMap(List::stream),
                                        Stream.of("product", "attention", "formula", "code", "backward", "explanation"))
                                .filter(other -> !other.equals(name))
                                .map(other -> "..accuracy.internal." + other)
                                .toArray(String[]::new))
                        .check(PRODUCT);
            }
        }
    }

    @Test
    void the_stages_that_judge_use_no_type_of_an_operation() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        packages("dev.gemmguard.accuracy.internal.", "budget", "fingerprint", "diagnosis", "verdict"))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(packages(
                        "dev.gemmguard.",
                        "operation.internal.product",
                        "operation.internal.attention",
                        "operation.internal.formula",
                        "operation.internal.solver",
                        "operation.internal.custom",
                        "operation.internal.table",
                        "formula"))
                .check(PRODUCT);
    }

    private static String[] packages(String prefix, String... names) {
        return Stream.of(names).map(name -> prefix + name + "..").toArray(String[]::new);
    }

    @Test
    void no_two_top_level_classes_share_a_name() {
        Map<String, List<String>> byName = PRODUCT.stream()
                .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                .collect(groupingBy(JavaClass::getSimpleName, mapping(JavaClass::getName, toList())));
        assertThat(byName.values().stream().filter(names -> names.size() > 1).toList(), empty());
    }

    @Test
    void no_two_packages_depend_on_each_other() {
        slices().matching("dev.(**)")
                .should()
                .beFreeOfCycles()
                // The manual gives Gemm and Operation factories, which must name the classes that implement Gemm.
                .ignoreDependency(
                        JavaClass.Predicates.belongToAnyOf(Gemm.class, Operation.class),
                        JavaClass.Predicates.belongToAnyOf(FlatKernel.class, Lowered.class, Kernel.class))
                .ignoreDependency(DescribedPredicate.alwaysTrue(), PLAIN_VALUES)
                .check(PRODUCT);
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
