import pytest
import release


@pytest.fixture(scope="session", autouse=True)
def first_release():
    if not release.unpack():
        pytest.skip(f"git history lacks the first release, {release.COMMIT}")
    imported = release.finish(release.start("-c", "import truestep; print(*truestep.__path__)"))
    assert imported.strip() == str(release.FOLDER)
