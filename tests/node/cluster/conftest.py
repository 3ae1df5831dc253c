import pytest
from replicas import Replicas, find_current_nats

from truestep.lab.drills.harness import NatsServer, find_nats_server
from truestep.node.cluster.bucket import Bucket
from truestep.node.config import ClusterConfig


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
async def replicas(tmp_path):
    """Three NATS servers of the test's own, as one cluster on loopback."""
    pytest.importorskip("nats", reason="nats-py is not installed")
    if find_current_nats() is None:
        pytest.skip("replicas need nats-server 2.10 or later, which .ci/get-nats fetches")
    async with Replicas(tmp_path).running() as running:
        yield running
