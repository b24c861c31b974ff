"""Faults that only the edges of hard_data show, and the small input that a failure ends with."""

import re

import pytest
import torch
import torch.nn.functional as functional

import gemmguard
from gemmguard import _context


def softmax(x):
    return x.softmax(-1)


def unit(x):
    return x / x.square().sum(-1, keepdim=True).sqrt()


def guarded_unit(x):
    return x / x.square().sum(-1, keepdim=True).sqrt().clamp(min=1e-12)


def maximum_from_zero(x):
    weights = (x - x.amax(-1, keepdim=True).clamp(min=0)).exp()
    return weights / weights.sum(-1, keepdim=True)


def needs_a_direction(x):
    if not x.norm(dim=-1).all():
        raise ValueError("no direction")
    return unit(x)


def on_edges(kernel, reference, backward=False, **options):
    data = gemmguard.hard_data((16, 40), **options)[-1]
    return gemmguard.assert_computes(kernel, reference, *data.tensors(requires_grad=backward), backward=backward)


@pytest.mark.parametrize(
    ("kernel", "reference", "row"),
    [
        (maximum_from_zero, softmax, "is all far below zero"),
        (lambda x: softmax(x + 0 * x), softmax, "is masked at its start"),
        (unit, guarded_unit, "is all zero"),
        (needs_a_direction, guarded_unit, "is all zero"),
        (lambda x: functional.softplus(x, threshold=9), lambda x: functional.softplus(x), ""),
    ],
)
def test_a_fault_on_an_edge_fails_and_its_row_is_named(kernel, reference, row):
    with pytest.raises(AssertionError, match=f"It happens on a row that {row}"):
        on_edges(kernel, reference)


def test_a_kernel_gets_only_what_the_reference_and_the_test_allow():
    assert "calls with edges" in on_edges(needs_a_direction, unit).notes[-1]
    on_edges(unit, guarded_unit, without=["zero", "thresholds"])
    on_edges(lambda x: x.clamp(-1, 1).exp(), lambda x: x.exp(), between=(-1, 1))
    assert [each.kind for each in gemmguard.hard_data((4, 4), without=["edges", "large"])][-3:] == [
        "offset",
        "near-equal",
        "heavy-tailed",
    ]
    with pytest.raises(gemmguard.GemmGuardError, match="did you mean 'zero'"):
        on_edges(unit, unit, without="zeros")


def test_either_gradient_at_a_kink_is_right_and_values_get_all_the_edges():
    on_edges(functional.relu, lambda x: x.clamp(min=0), backward=True)
    with pytest.raises(AssertionError, match="is all zero"):
        on_edges(unit, guarded_unit, backward=True)


def test_the_example_is_code_that_fails_as_it_says():
    x = -120 - torch.rand(8, 50)
    with pytest.raises(AssertionError) as failure:
        gemmguard.assert_computes(maximum_from_zero, softmax, x)
    code = re.search(
        r"fails in this way:\n +(.*)\n +# Element 0 of the result is NaN, and should be 1", str(failure.value)
    )
    names = {"torch": torch}
    exec(code[1], names)
    assert names["x"].numel() == 1
    assert maximum_from_zero(names["x"]).isnan().all()


def test_edges_take_no_golden_and_leave_the_numbers_of_other_checks_alone():
    _context.enter_test("a test")
    seen = []
    for data in gemmguard.hard_data((4, 8)):
        data.tensors()
        seen.append(_context.naming(None, True))
    after = _context.naming(None, True)
    assert [each["golden"] for each in seen] == [True] * 7 + [False]
    assert after["golden"]
    assert after["name"].endswith(" #8")


def test_changed_edges_are_judged_as_they_are():
    (x,) = gemmguard.hard_data((16, 40))[-1].tensors()
    gemmguard.assert_formula("softmax", x, softmax(x))
    with pytest.raises(AssertionError, match="NaN"):
        gemmguard.assert_formula("softmax", x, maximum_from_zero(x))
