"""Tests the numerical accuracy of matrix multiplies. One long-lived JVM does the judging."""

from ._advice import Advice, advise
from ._asserts import assert_attention, assert_conv2d, assert_linear, assert_matmul
from ._probe import Arithmetic, probe
from ._results import GemmGuardError, Result, Undecided
from ._watch import Watch, watch

__all__ = [
    "Advice",
    "Arithmetic",
    "GemmGuardError",
    "Result",
    "Undecided",
    "Watch",
    "advise",
    "assert_attention",
    "assert_conv2d",
    "assert_linear",
    "assert_matmul",
    "probe",
    "watch",
]
