package dev.gemmguard.junit;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Workload;
import dev.gemmguard.operation.LayerInputs;
import dev.gemmguard.operation.internal.Edges;
import dev.gemmguard.operation.internal.table.LayerParser;
import dev.gemmguard.precision.DeclaredMode;
import dev.gemmguard.precision.internal.Presets;
import dev.gemmguard.suite.GemmGuard;
import dev.gemmguard.suite.internal.Suite;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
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
        List<String> without = List.of(test.without());
        Set<String> kinds = new LinkedHashSet<>();
        Map<String, Maker> cases = new LinkedHashMap<>();
        for (String layer : test.value()) {
            LayerParser.standardCases(layer).forEach(each -> kinds.addAll(LayerParser.kindsOf(each.computation())));
            // A layer may be named on its own and among the standard sizes, and then runs once.
            LayerParser.standardCases(layer, without)
                    .forEach(each -> cases.putIfAbsent(each.name(), LayerCase.maker(each, Optional.of(layer))));
        }
        Edges.requireKnown(without, kinds);
        own(testClass, test.inputs(), LayerInputs.class)
                .forEach(inputs ->
                        add(cases, inputs.toString(), LayerCase.maker(Handles.open(inputs), Optional.empty())));
        return new CasePlan(
                test.profile(),
                Stream.of(test.declared()).map(DeclaredMode::parse).distinct().toList(),
                cases);
    }

    private static CasePlan of(FormulaTest test) {
        FormulaPlan plan = FormulaPlan.of(test);
        Map<String, Maker> cases = new LinkedHashMap<>();
        plan.cases()
                .forEach(data -> cases.put(
                        FormulaCase.name(data),
                        (guard, names, mode) -> new FormulaCase(guard, names, mode, plan, data, new TestCalls())));
        return new CasePlan(
                test.profile(),
                Stream.of(test.declared()).map(DeclaredMode::parse).distinct().toList(),
                cases);
    }

    private static void add(Map<String, Maker> cases, String name, Maker maker) {
        if (cases.put(name, maker) != null) {
            throw new GemmGuardException("two workloads share a name, and would share a golden: " + name);
        }
    }

    private static <T> Map<String, Maker> byName(Stream<T> cases, Function<T, Maker> maker) {
        Map<String, Maker> byName = new LinkedHashMap<>();
        cases.forEach(each -> add(byName, each.toString(), maker.apply(each)));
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
