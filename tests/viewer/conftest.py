import pytest
import pytest_asyncio
from browsers import chromium
from grids import open_map
from recordings import record_scene
from viewers import record_a_reused_id


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def flat(tmp_path_factory):
    """A map that is quick to shade."""
    return open_map(tmp_path_factory.mktemp("flat"))


@pytest.fixture(scope="session")
def reused_id_file(tmp_path_factory, flat):
    return record_a_reused_id(tmp_path_factory.mktemp("viewer") / "reused.tsr", flat)


@pytest.fixture(scope="session")
def scene_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("viewer") / "scene.tsr"
    record_scene(path)
    return path
