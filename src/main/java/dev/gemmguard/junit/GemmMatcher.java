package dev.gemmguard.junit;

import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.Shape;
import dev.gemmguard.suite.internal.Entry;
import dev.gemmguard.suite.internal.Sessions;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.hamcrest.BaseMatcher;
import org.hamcrest.Description;
import org.hamcrest.Matcher;

/** A matcher that calls a kernel. Libraries choose kernels by shape, so give yours with {@link #at}; the default is 128x128x256. */
public final class GemmMatcher extends BaseMatcher<Gemm> {
    private final Function<Operation, Matcher<Gemm>> atOperation;
    private final Matcher<Gemm> usual;

    GemmMatcher(String expectation, BiFunction<Gemm, Operation, Entry> check) {
        atOperation = operation -> new ResultMatcher<>(
                Gemm.class,
                expectation + " at " + operation,
                gemm -> Sessions.current().record(check.apply(gemm, operation)));
        usual = atOperation.apply(Shape.of(128, 128, 256));
    }

    public Matcher<Gemm> at(Operation operation) {
        return atOperation.apply(operation);
    }

    @Override
    public boolean matches(Object item) {
        return usual.matches(item);
    }

    @Override
    public void describeMismatch(Object item, Description description) {
        usual.describeMismatch(item, description);
    }

    @Override
    public void describeTo(Description description) {
        usual.describeTo(description);
    }
}
