package dev.gemmguard.junit;

import dev.gemmguard.internal.Handles;
import dev.gemmguard.matrix.Gemm;
import dev.gemmguard.matrix.Operation;
import dev.gemmguard.matrix.internal.Kernel;
import dev.gemmguard.operation.internal.product.Lowering;
import dev.gemmguard.result.internal.Entry;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.hamcrest.BaseMatcher;
import org.hamcrest.Description;
import org.hamcrest.Matcher;

/** A matcher that calls a kernel. Libraries choose kernels by shape, so give yours with {@link #at}; the default is the kernel's own operation, or else 128x128x256. */
public final class GemmMatcher extends BaseMatcher<Gemm> {
    private static final Lowering USUAL = Lowering.plain(128, 128, 256);

    private final String expectation;
    private final BiFunction<Kernel, Lowering, Entry> check;
    private final Matcher<Gemm> usual;

    GemmMatcher(String expectation, BiFunction<Kernel, Lowering, Entry> check) {
        this.expectation = expectation;
        this.check = check;
        usual = matcher(
                expectation,
                kernel -> kernel.boundTo().map(Lowering.class::cast).orElse(USUAL));
    }

    private Matcher<Gemm> matcher(String text, Function<Kernel, Lowering> operation) {
        return new ResultMatcher<>(Gemm.class, text, gemm -> {
            Kernel kernel = Kernel.of(gemm);
            ResultMatcher.require(check.apply(kernel, operation.apply(kernel)));
        });
    }

    public Matcher<Gemm> at(Operation operation) {
        return matcher(expectation + " at " + operation, kernel -> Handles.open(operation));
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
