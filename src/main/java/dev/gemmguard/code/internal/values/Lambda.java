package dev.gemmguard.code.internal.values;

import com.google.common.base.Throwables;
import dev.gemmguard.GemmGuardException;
import java.io.Serializable;
import java.lang.invoke.SerializedLambda;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A lambda of the user's, with the variables that it captured. */
public final class Lambda {
    /**
     * A captured variable, or a field of the test that the lambda uses.
     *
     * @param value what it held when the assertion began
     * @param owner the object that has it as a field
     */
    public record Variable(String name, Object value, Optional<Object> owner, Optional<Field> field) {
        /** What it holds among one run's copies. */
        public @Nullable Object in(Copier copier) {
            if (field.isEmpty()) {
                return copier.copy(value, name);
            }
            Object test = Objects.requireNonNull(copier.copy(owner.orElseThrow(), "this"));
            return Fields.get(Fields.like(field.get(), test.getClass()).orElseThrow(), test);
        }
    }

    private final Object original;
    private final Optional<SerializedLambda> form;
    private final Optional<LambdaBody> body;

    /** An object of a named class may stand for a lambda. Its fields are then what it captured. */
    public Lambda(Object original) {
        this.original = original;
        form = formOf(original);
        body = form.map(known -> LambdaBody.of(known, loader()));
    }

    static Optional<SerializedLambda> formOf(Object object) {
        if (!(object instanceof Serializable) || !object.getClass().isHidden()) {
            return Optional.empty();
        }
        try {
            Method replace = object.getClass().getDeclaredMethod("writeReplace");
            replace.setAccessible(true);
            return Optional.of((SerializedLambda) replace.invoke(object));
        } catch (ReflectiveOperationException | RuntimeException closed) {
            return Optional.empty();
        }
    }

    public ClassLoader loader() {
        return original.getClass().getClassLoader();
    }

    public List<Variable> variables() {
        if (form.isEmpty()) {
            return fieldsOf(original, name -> true);
        }
        List<Variable> variables = new ArrayList<>();
        LambdaBody known = body.orElseThrow();
        for (int at = 0; at < form.get().getCapturedArgCount(); at++) {
            Object value = form.get().getCapturedArg(at);
            if (at == 0 && known.capturesThis()) {
                variables.addAll(fieldsOf(value, known.fields()::contains));
            } else if (value != null) {
                variables.add(new Variable(known.nameOf(at), value, Optional.empty(), Optional.empty()));
            }
        }
        return variables;
    }

    /** Those that it uses, itself or through its class's other methods. */
    public List<StaticArray> staticArrays() {
        return body.map(LambdaBody::staticArrays).orElse(List.of());
    }

    private static List<Variable> fieldsOf(Object owner, Predicate<String> isUsed) {
        List<Variable> variables = new ArrayList<>();
        for (Field field : Fields.of(owner.getClass())) {
            Object value = Fields.get(field, owner);
            if (isUsed.test(field.getName()) && value != null) {
                variables.add(new Variable(field.getName(), value, Optional.of(owner), Optional.of(field)));
            }
        }
        return variables;
    }

    /** The same code on the copier's copies. A field of the test that the lambda does not use need not be one that can be copied. */
    public Object copy(Copier copier) {
        if (form.isEmpty()) {
            return Objects.requireNonNull(copier.copy(original, "the code"));
        }
        LambdaBody known = body.orElseThrow();
        if (known.capturesThis()) {
            copier.copyFields(form.get().getCapturedArg(0), known.fields()::contains);
        }
        return rebuilt(form.get(), copier, known::nameOf);
    }

    static Object rebuilt(SerializedLambda form, Copier copier, IntFunction<String> names) {
        Object[] captured = IntStream.range(0, form.getCapturedArgCount())
                .mapToObj(at -> copier.copy(form.getCapturedArg(at), names.apply(at)))
                .toArray();
        Class<?> capturing = copier.classNamed(form.getCapturingClass().replace('/', '.'));
        SerializedLambda copy = new SerializedLambda(
                capturing,
                form.getFunctionalInterfaceClass(),
                form.getFunctionalInterfaceMethodName(),
                form.getFunctionalInterfaceMethodSignature(),
                form.getImplMethodKind(),
                form.getImplClass(),
                form.getImplMethodName(),
                form.getImplMethodSignature(),
                form.getInstantiatedMethodType(),
                captured);
        try {
            Method rebuild = capturing.getDeclaredMethod("$deserializeLambda$", SerializedLambda.class);
            rebuild.setAccessible(true);
            return rebuild.invoke(null, copy);
        } catch (ReflectiveOperationException e) {
            Throwable cause = Throwables.getRootCause(e);
            throw new GemmGuardException(
                    "the lambda in " + capturing.getName() + " could not be made again on copies: " + cause, cause);
        }
    }
}
