package dev.gemmguard.config.internal;

/** How a front spells the command that runs one check again. */
@FunctionalInterface
public interface Commands {
    Commands NONE = (subject, mode, name) -> "";

    String rerun(String subject, String mode, String name);

    /** The command that records a golden. */
    default String record(String subject, String mode, String name) {
        return (rerun(subject, mode, name) + " -D" + Setting.UPDATE.key() + "=true").strip();
    }

    /** What comes before the label of a machine's goldens. */
    default String environmentOption() {
        return "-D" + Setting.ENVIRONMENT.key() + "=";
    }
}
