import pytest

from gemmguard import _context


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call():
    """These tests look at undecided checks themselves, so those are raised at once."""
    _context.undecided = None
