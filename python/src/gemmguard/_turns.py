"""Which calls get the cheap check of all their elements, once the first pass is over."""

# Each call is checked once in so many passes. Checking all calls adds 0.5 to 1.1 times a plain pass on a CPU, so a
# seventh stays under 0.2. A prime number keeps out of step with the usual numbers of layers and of accumulated batches.
PERIOD = 7
# In these passes all calls are checked, since a short block ends before every call has had its turn.
WHOLE_PASSES = (2, 4)
# Where no model shows the passes, so many calls of an operator count as one.
CALLS_OF_A_PASS = 256


class Turns:
    """The turns of one operator at one place and size. They are the same in every run.

    Only the passes that call the operator count, so one that runs in every seventh pass still gets its turns.
    """

    def __init__(self, offset: int) -> None:
        """Operators with different offsets have their turns in different passes, which spreads the cost."""
        self._offset = offset
        self._model_pass: int | None = None
        self._own_pass = 1
        self._calls_in_pass = 0

    def take(self, model_pass: int) -> bool:
        """Counts one call, and returns whether it is its turn. The model's pass is 0 where there is no model."""
        has_model = model_pass > 0
        if model_pass != self._model_pass or (not has_model and self._calls_in_pass == CALLS_OF_A_PASS):
            self._model_pass = model_pass
            self._own_pass += 1
            self._calls_in_pass = 0
        self._calls_in_pass += 1
        if has_model and self._own_pass in WHOLE_PASSES:
            return True
        return (self._offset + self._own_pass + self._calls_in_pass) % PERIOD == 0
