"""Fixtures, and the rule on skips, as in `tests`."""

from tests.conftest import (
    check_hardware,
    gaus_opt,
    needs_mlir,
    pytest_make_collect_report,
    pytest_runtest_makereport,
)

__all__ = [
    "check_hardware",
    "gaus_opt",
    "needs_mlir",
    "pytest_make_collect_report",
    "pytest_runtest_makereport",
]
