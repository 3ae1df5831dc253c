import os
from pathlib import Path

import pytest
from grids import open_map
from hypothesis import HealthCheck, settings

from truestep.lab.soak.rig import Rig

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """The folder of real maps and traces, which is not part of the project."""
    folder = os.environ.get("TRUESTEP_SAMPLES")
    if not folder:
        pytest.skip("TRUESTEP_SAMPLES does not name a folder of real maps")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """512 by 256 metres of open ground."""
    return open_map(tmp_path_factory.mktemp("field"), 2, 1)


@pytest.fixture
def rig(field):
    return Rig(field, players_max=12)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so there a skipped test is a failed one."""
    report = yield
    if report.skipped and os.environ.get("TRUESTEP_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report
