package dev.gemmguard.junit;

import dev.gemmguard.junit.internal.EndOfTest;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.platform.commons.support.ReflectionSupport;
import org.opentest4j.TestAbortedException;

/** Lets a case call its test's method again, and skips a formula that cannot be stated on the shortest rows. */
final class StandardCaseInterceptor implements InvocationInterceptor {
    @Override
    public void interceptTestTemplateMethod(
            Invocation<@Nullable Void> invocation, ReflectiveInvocationContext<Method> call, ExtensionContext context)
            throws Throwable {
        for (Object argument : call.getArguments()) {
            if (argument instanceof LayerCase layerCase) {
                attach(layerCase, layerCase.calls(), layerCase.isOfEdges(), call, context);
            } else if (argument instanceof FormulaCase formulaCase) {
                attach(formulaCase, formulaCase.calls(), formulaCase.isOfEdges(), call, context);
                proceed(invocation, formulaCase);
                return;
            }
        }
        invocation.proceed();
    }

    private static void attach(
            Object testCase,
            TestCalls calls,
            boolean isOfEdges,
            ReflectiveInvocationContext<Method> call,
            ExtensionContext context) {
        if (isOfEdges) {
            EndOfTest.leaveUncounted(context);
        }
        calls.madeBy(other -> {
            Object[] arguments = call.getArguments().toArray();
            arguments[call.getArguments().indexOf(testCase)] = other;
            ReflectionSupport.invokeMethod(
                    call.getExecutable(), call.getTarget().orElse(null), arguments);
        });
    }

    /** A formula that takes a row's three largest values has no meaning at a length of 2. */
    private static void proceed(Invocation<@Nullable Void> invocation, FormulaCase testCase) throws Throwable {
        try {
            invocation.proceed();
        } catch (RuntimeException e) {
            if (e instanceof TestAbortedException || testCase.calls().hasBegun() || !testCase.isShort()) {
                throw e;
            }
            throw new TestAbortedException(
                    "the test cannot state its formula at a length of " + testCase.length() + ": " + e.getMessage()
                            + ". Name \"short\" in without to leave such lengths out",
                    e);
        } finally {
            testCase.end();
        }
    }
}
