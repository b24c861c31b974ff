"""Tests the numerical accuracy of products, formulas and models. One long-lived JVM does the judging."""

from ._advice import Advice, advise
from ._asserts import (
    assert_attention,
    assert_computes,
    assert_conv2d,
    assert_decodes,
    assert_formula,
    assert_linear,
    assert_matmul,
    assert_onnx,
)
from ._hard_data import HardData, hard_data
from ._probe import Arithmetic, probe
from ._results import GemmGuardError, Result, Undecided
from ._watch import Watch, watch

__all__ = [
    "Advice",
    "Arithmetic",
    "GemmGuardError",
    "HardData",
    "Result",
    "Undecided",
    "Watch",
    "advise",
    "assert_attention",
    "assert_computes",
    "assert_conv2d",
    "assert_decodes",
    "assert_formula",
    "assert_linear",
    "assert_matmul",
    "assert_onnx",
    "hard_data",
    "probe",
    "watch",
]
