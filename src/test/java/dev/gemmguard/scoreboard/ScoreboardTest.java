package dev.gemmguard.scoreboard;

import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.greaterThan;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.gemmguard.testing.Slow;
import java.util.List;
import org.junit.jupiter.api.Test;

class ScoreboardTest {
    @Test
    @Slow
    void a_slice_has_no_false_alarm_and_no_fault_that_ends_green() {
        Scoreboard.Slice slice = Scoreboard.slice();
        assertEquals(List.of(), slice.wrong());
        assertThat(slice.caught(), greaterThan(250L));
    }
}
