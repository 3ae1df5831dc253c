from pathlib import Path

import pytest
from sites import Site

from truestep.lab.drills.harness import NatsServer, find_nats_server
from truestep.lab.drills.replicas import Replicas, can_replicate
from truestep.node.cluster.bucket import Bucket
from truestep.node.config import ClusterConfig

FETCHED_NATS = Path(__file__).parents[3] / "build" / "nats" / "nats-server"


@pytest.fixture
def needs_nats():
    pytest.importorskip("nats", reason="nats-py is not installed")
    if find_nats_server() is None:
        pytest.skip("nats-server is not installed")


@pytest.fixture
async def nats(needs_nats, tmp_path):
    """A NATS server of the test's own, on loopback."""
    server = NatsServer(tmp_path)
    try:
        await server.start()
        yield server
    finally:
        server.kill()


@pytest.fixture
async def bucket(nats):
    async with Bucket(ClusterConfig(urls=(nats.url,))).opened() as opened:
        yield opened


@pytest.fixture
def current_nats():
    """The path of a nats-server that is new enough for replicas."""
    pytest.importorskip("nats", reason="nats-py is not installed")
    program = str(FETCHED_NATS) if FETCHED_NATS.exists() else find_nats_server()
    if program is None or not can_replicate(program):
        pytest.skip("replicas need nats-server 2.10 or later, which .ci/get-nats fetches")
    return program


@pytest.fixture
async def replicas(current_nats, tmp_path):
    """Three NATS servers of the test's own, as one cluster on loopback."""
    async with Replicas(tmp_path, current_nats).running() as running:
        yield running


@pytest.fixture
async def site(nats):
    site = Site(nats)
    yield site
    await site.stop_all()
