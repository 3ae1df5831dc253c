import pytest
from web import build, remote


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("web"))


@pytest.fixture
async def js(built):
    async with remote(built) as process:
        yield process
