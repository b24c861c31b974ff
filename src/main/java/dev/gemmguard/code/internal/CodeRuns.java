package dev.gemmguard.code.internal;

import dev.gemmguard.GemmGuardException;
import dev.gemmguard.code.Calculation;
import dev.gemmguard.code.internal.values.Contents;
import dev.gemmguard.code.internal.values.Copier;
import dev.gemmguard.code.internal.values.Lambda;
import dev.gemmguard.code.internal.values.StaticArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Runs one lambda on fresh copies of what it captured. The user's own objects never change. */
public final class CodeRuns {
    /** The code threw. */
    public static final class Threw extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Threw(Throwable thrown) {
            super(thrown);
        }

        public Throwable thrown() {
            return Objects.requireNonNull(getCause());
        }
    }

    public final List<Lambda.Variable> variables;
    final Lambda lambda;
    final Rows rows;
    private final boolean isKernel;

    /** A kernel may capture what cannot be copied, and then shares it. */
    public CodeRuns(Object code, Rows rows, boolean isKernel) {
        lambda = new Lambda(code instanceof CodeWithAction carrier ? carrier.action() : code);
        variables = lambda.variables();
        this.rows = rows;
        this.isKernel = isKernel;
    }

    Set<Integer> allVariables() {
        return IntStream.range(0, variables.size()).boxed().collect(Collectors.toSet());
    }

    /** The captured variables, with no call. */
    public Outputs before() {
        return run(lambda.loader(), isKernel, array -> array, allVariables(), code -> null);
    }

    /** The code as it is. */
    public Outputs asItIs() {
        return run(lambda.loader(), isKernel, array -> array, allVariables(), CodeRuns::call);
    }

    /** The same, but it refuses code that leaves a result in a static array, where a later kernel would inherit it. */
    Outputs leavingNoTrace() {
        Map<StaticArray, Contents> before = new LinkedHashMap<>();
        lambda.staticArrays().forEach(array -> array.contents().ifPresent(held -> before.put(array, held)));
        Outputs outputs = asItIs();
        before.forEach((array, held) -> {
            if (array.contents().filter(held::isSameAs).isEmpty()) {
                throw new GemmGuardException(
                        "it writes into the static array " + array.field().getName()
                                + ", where an earlier result could pass for its own. Use a local variable for that array in the lambda, so that each run gets a copy");
            }
        });
        return outputs;
    }

    /** The change applies to each copy of an array of real numbers. */
    Outputs in(ClassLoader loader, UnaryOperator<Object> change, Set<Integer> wanted) {
        return run(loader, false, change, wanted, CodeRuns::call);
    }

    private Outputs run(
            ClassLoader loader,
            boolean mayShare,
            UnaryOperator<Object> change,
            Set<Integer> wanted,
            Function<Object, @Nullable Object> call) {
        List<@Nullable Object> returned = new ArrayList<>();
        Map<Integer, List<@Nullable Object>> held = new HashMap<>();
        for (int row = 0; row < rows.count(); row++) {
            int own = row;
            Copier copier = new Copier(loader, mayShare, array -> change.apply(rows.copy(array, own)));
            returned.add(call.apply(copy(copier)));
            wanted.forEach(place -> held.computeIfAbsent(place, unused -> new ArrayList<>())
                    .add(variables.get(place).in(copier)));
        }
        Map<Integer, Contents> contents = new HashMap<>();
        held.forEach((place, values) ->
                contents.put(place, Contents.of(variables.get(place).name(), values, true)));
        return new Outputs(Contents.of("", returned, false), contents);
    }

    private Object copy(Copier copier) {
        try {
            return lambda.copy(copier);
        } catch (Copier.NoCopy e) {
            throw new GemmGuardException(String.valueOf(e.getMessage()), e);
        }
    }

    /** Whether the lambda can reach any of the arrays that stand for rows. */
    public boolean usesRows() {
        List<Object> reached = new ArrayList<>();
        copy(new Copier(lambda.loader(), isKernel, array -> {
            reached.add(array);
            return array;
        }));
        return reached.stream().anyMatch(rows.arrays()::contains);
    }

    private static @Nullable Object call(Object code) {
        try {
            if (code instanceof Calculation.Action action) {
                action.run();
                return null;
            }
            return ((Calculation) code).call();
        } catch (Exception | AssertionError | LinkageError | StackOverflowError thrown) {
            throw new Threw(thrown);
        }
    }
}
