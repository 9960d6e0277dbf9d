"""The fixture that runs `gaus-opt`, and the rule on skips, as in `tests`."""

from tests.conftest import gaus_opt, pytest_make_collect_report, pytest_runtest_makereport

__all__ = ["gaus_opt", "pytest_make_collect_report", "pytest_runtest_makereport"]
