package dev.gemmguard.testing;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A wide sweep, or a test that starts many JVMs. CI always runs it. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(
        named = "require.everything",
        matches = "true",
        disabledReason = "slow: -Drequire.everything=true runs it")
public @interface Slow {}
