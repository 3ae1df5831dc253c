import pytest
from grids import open_map

from truestep.lab.soak.rig import Rig


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """512 by 256 metres of open ground."""
    return open_map(tmp_path_factory.mktemp("field"), 2, 1)


@pytest.fixture
def rig(field):
    return Rig(field, players_max=12)
