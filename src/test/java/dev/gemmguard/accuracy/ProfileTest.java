package dev.gemmguard.accuracy;

import static dev.gemmguard.precision.PrecisionMode.FP32;
import static dev.gemmguard.precision.PrecisionMode.TF32;
import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.containsString;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.Status;
import dev.gemmguard.config.internal.Limit;
import dev.gemmguard.config.internal.Profile;
import dev.gemmguard.config.internal.Setting;
import dev.gemmguard.internal.Disk;
import dev.gemmguard.internal.Handles;
import dev.gemmguard.suite.internal.check.AccuracyCheck;
import dev.gemmguard.testing.Checks;
import dev.gemmguard.testing.Kernels;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProfileTest {
    @TempDir
    Path folder;

    private Profile load(String text) {
        Disk.write(folder.resolve("mine.toml"), text);
        return Profile.load(folder.resolve("mine.toml").toString());
    }

    @Test
    void later_and_narrower_rules_win() {
        Disk.write(folder.resolve("base.toml"), """
                extends = "strict"
                [[override]]
                reason = "splits k"
                mode = "high"
                backend = "cublas"
                min-k = 100
                max-k = 200
                rms-headroom = 9
                """);
        Profile profile = load("extends = \"base\"\n[modes.tf32]\nrms-headroom = 4\n[all]\nrms-headroom = 3\n");
        assertEquals(
                3,
                profile.tolerance(Handles.open(FP32.declared()), "cublas", 150).get(Limit.RMS_HEADROOM));
        assertEquals(
                9,
                profile.tolerance(Handles.open(TF32.declared()), "cublas", 200).get(Limit.RMS_HEADROOM));
        assertEquals(
                List.of("splits k"),
                profile.tolerance(Handles.open(TF32.declared()), "cublas", 100).reasons());
        assertEquals(
                4,
                profile.tolerance(Handles.open(TF32.declared()), "cublas", 201).get(Limit.RMS_HEADROOM));
        assertEquals(
                4, profile.tolerance(Handles.open(TF32.declared()), "ejml", 150).get(Limit.RMS_HEADROOM));
        assertEquals(
                1.5,
                profile.tolerance(Handles.open(TF32.declared()), "ejml", 150).get(Limit.REGRESSION));
    }

    @Test
    void survives_a_byte_order_mark_and_windows_line_ends() {
        assertEquals(load("[all]\nregression = 3\n"), load("\ufeff[all]\r\nregression = 3\r\n"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            [all];rms-hedroom = 2                | mine.toml:2: unknown key 'rms-hedroom'; did you mean 'rms-headroom'?
            ;[modes.tf23];atol = 1               | mine.toml:2: unknown mode 'tf23'; did you mean 'tf32'?
            [all];;max-headroom = -1             | mine.toml:3: max-headroom must be a number above 0
            [all];max-headroom = nan             | mine.toml:2: max-headroom must be
            [all];accept-truncation = "yes"      | mine.toml:2: accept-truncation must be true or false
            [all];regression = 1,5               | mine.toml:2: not valid TOML
            regression = 3                       | mine.toml:1: regression belongs under [all]
            [[override]];rms-headroom = 3        | mine.toml:1: an override needs a reason
            [override];reason = "x"              | mine.toml:1: write each override under [[override]]
            extends = "strikt"                   | mine.toml:1: unknown profile 'strikt'; did you mean 'strict'?
            extends = "mine"                     | extends itself
            version = 2;future = 1               | mine.toml:1: format version 2 is newer
            """)
    void an_error_gives_the_line_and_the_nearest_name(String text, String message) {
        assertThat(Checks.error(() -> load(text.replace(';', '\n'))), containsString(message));
    }

    @Test
    void pytorch_s_constants_fail_correct_float32_on_a_deep_product() {
        Function<Integer, Status> at = k -> AccuracyCheck.run(
                        Checks.session(Setting.PROFILE, "pytorch"),
                        Checks.subject(Kernels.fp32(), FP32),
                        Handles.open(Checks.normal(16, 16, k)))
                .entry()
                .status();
        assertEquals(List.of(Status.PASSED, Status.FAILED), List.of(at.apply(16), at.apply(4096)));
    }
}
