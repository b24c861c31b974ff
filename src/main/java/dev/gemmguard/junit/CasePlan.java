package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.Layer;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.internal.Attention;
import dev.gemmguard.operation.internal.Builtin;
import dev.gemmguard.operation.internal.HardData;
import dev.gemmguard.operation.internal.QuantisedLinear;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.internal.Suite;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.ReflectionSupport;

/** What an annotated test asks for: its profile, the modes that it declares, and by name the cases that it is to be given. */
record CasePlan(String profile, List<DeclaredMode> modes, Map<String, Maker> cases) {
    /** Makes the argument of one invocation. The names are those of the kernels that it runs unnamed. */
    interface Maker {
        Object make(GemmGuard guard, Supplier<String> names, CaseMode mode);
    }

    static boolean isAnnotated(Method method) {
        return Stream.of(GemmTest.class, LayerTest.class, FormulaTest.class)
                .anyMatch(type -> AnnotationSupport.isAnnotated(method, type));
    }

    static CasePlan of(Method method, Class<?> testClass) {
        return AnnotationSupport.findAnnotation(method, GemmTest.class)
                .map(test -> of(test, testClass))
                .or(() -> AnnotationSupport.findAnnotation(method, FormulaTest.class)
                        .map(CasePlan::of))
                .orElseGet(() -> of(
                        AnnotationSupport.findAnnotation(method, LayerTest.class)
                                .orElseThrow(),
                        testClass));
    }

    private static CasePlan of(GemmTest test, Class<?> testClass) {
        Stream<Workload> seeded = test.shapes().length == 0 && !test.workloads().isEmpty()
                ? Stream.empty()
                : Suite.seededWorkloads(
                        Arrays.stream(test.shapes()).map(Operation::parse).toList(), List.of(test.values()))
                        .stream();
        return new CasePlan(
                test.profile(),
                Stream.concat(
                                Stream.of(test.modes()).map(DeclaredMode::of),
                                Stream.of(test.declared()).map(CasePlan::ofFloats))
                        .distinct()
                        .toList(),
                byName(
                        Stream.concat(seeded, own(testClass, test.workloads(), Workload.class)),
                        workload -> (guard, names, mode) -> new GemmCase(guard, names, mode, workload)));
    }

    private static DeclaredMode ofFloats(String text) {
        DeclaredMode mode = DeclaredMode.parse(text);
        if (Handles.open(mode).equals(Presets.INT8)) {
            throw new GemmGuardException(
                    "@GemmTest gives a kernel real numbers, and " + mode + " takes codes with scales. Use "
                            + "@LayerTest(value = \"linear,x=int8/row,weight=int8/row\", declared = \"" + mode
                            + "\"); see docs/quantised.md");
        }
        return mode;
    }

    private static CasePlan of(LayerTest test, Class<?> testClass) {
        Stream<LayerInputs> seeded = Stream.of(test.value())
                .flatMap(Attention::atStandardSizes)
                .flatMap(QuantisedLinear::atStandardSizes)
                .distinct()
                .flatMap(text -> Builtin.standardCases(text)
                        .map(cases -> cases.stream().map(each -> Handles.wrap(LayerInputs.class, each)))
                        .orElseGet(() -> Layer.parse(text).standardInputs().stream()));
        return new CasePlan(
                test.profile(),
                Stream.of(test.declared()).map(DeclaredMode::parse).distinct().toList(),
                byName(
                        Stream.concat(seeded, own(testClass, test.inputs(), LayerInputs.class)),
                        inputs -> (guard, names, mode) -> new LayerCase(guard, names, mode, inputs, List.of())));
    }

    private static CasePlan of(FormulaTest test) {
        if (test.multipleOf() < 1 || IntStream.of(test.lengths()).anyMatch(length -> length < 1)) {
            throw new GemmGuardException("@FormulaTest takes lengths and a multipleOf that are at least 1");
        }
        Map<String, Maker> cases = new LinkedHashMap<>();
        HardData.standard(IntStream.of(test.lengths()).boxed().toList(), test.multipleOf())
                .forEach(data -> cases.put(
                        FormulaCase.name(data), (guard, names, mode) -> new FormulaCase(guard, names, mode, data)));
        return new CasePlan(
                test.profile(),
                Stream.of(test.declared()).map(DeclaredMode::parse).distinct().toList(),
                cases);
    }

    private static <T> Map<String, Maker> byName(Stream<T> cases, Function<T, Maker> maker) {
        Map<String, Maker> byName = new LinkedHashMap<>();
        cases.forEach(each -> {
            if (byName.put(each.toString(), maker.apply(each)) != null) {
                throw new GemmGuardException("two workloads share a name, and would share a golden: " + each);
            }
        });
        return byName;
    }

    private static <T> Stream<T> own(Class<?> testClass, String methodName, Class<T> type) {
        if (methodName.isEmpty()) {
            return Stream.empty();
        }
        Method method = ReflectionSupport.findMethod(testClass, methodName)
                .filter(found -> java.lang.reflect.Modifier.isStatic(found.getModifiers())
                        && Collection.class.isAssignableFrom(found.getReturnType()))
                .orElseThrow(() -> new GemmGuardException(testClass.getName() + " needs a method 'static List<"
                        + type.getSimpleName() + "> " + methodName + "()'"));
        return ((Collection<?>) Objects.requireNonNull(ReflectionSupport.invokeMethod(method, null)))
                .stream().map(type::cast);
    }
}
