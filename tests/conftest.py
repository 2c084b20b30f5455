import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


def folder_from(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the folder that holds {holding}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def published():
    """Tests on the thesis's data ask for this, so that they never download anything."""
    return folder_from("EMLIB_DATA", "the three published .mat files")


@pytest.fixture(scope="session")
def user_data():
    """Third-party files of the kind that users bring."""
    return folder_from("EMLIB_USER_DATA", "ishii/, gerosa/, human/ and pema/")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("EMLIB_NO_SKIPS"):
        report.outcome = "failed"
    return report
