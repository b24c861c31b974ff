package dev.gemmguard.config.internal;

import dev.gemmguard.internal.Names;

/** The settings, each a JUnit configuration parameter or system property named {@code gemmguard.NAME}. */
public enum Setting {
    PROFILE(""),
    GOLDEN("golden"),
    UPDATE("false"),
    ENVIRONMENT(""),
    REPORTS("target/gemmguard"),
    RUN(""),
    FULL("false"),
    REQUIRE(""),
    DEVICE("0"),
    PYTHON("python3"),
    PROGRAM(""),
    TIMEOUT("120"),
    BACKEND(""),
    MODE(""),
    CASE("");

    static final String PREFIX = "gemmguard.";

    final String usual;

    Setting(String usual) {
        this.usual = usual;
    }

    public String key() {
        return PREFIX + Names.of(this);
    }
}
