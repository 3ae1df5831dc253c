"""What the cluster assumes of NATS, tried on the installed server."""

import asyncio
import sys
import time

import pytest

from truestep.errors import InputError
from truestep.lab.drills.harness import NatsServer
from truestep.node.cluster.bucket import Bucket
from truestep.node.cluster.records import LeaseRecord, character_key
from truestep.node.cluster.settings import without_secrets
from truestep.node.cluster.store import Conflict, Unavailable
from truestep.node.config import ClusterConfig

ONE, TWO = LeaseRecord(duration_s=1), LeaseRecord(duration_s=2)


async def refusal(url, **settings):
    with pytest.raises(InputError) as caught:
        async with Bucket(ClusterConfig(urls=(url,), **settings)).opened():
            pass
    return str(caught.value)


async def test_of_many_writes_that_name_one_revision_exactly_one_succeeds(nats, bucket):
    async with Bucket(ClusterConfig(urls=(nats.url,))).opened() as other:
        revision = 0
        for _ in range(20):
            writes = [each.write("key", ONE, revision) for each in (bucket, other) * 4]
            outcomes = await asyncio.gather(*writes, return_exceptions=True)
            (won,) = (outcome for outcome in outcomes if not isinstance(outcome, Conflict))
            assert won > revision
            assert await other.read("key", LeaseRecord) == (ONE, won)
            revision = won


async def test_a_write_to_another_key_disturbs_no_revision(bucket):
    revision = await bucket.write("key", ONE, 0)
    await bucket.write("other", ONE, 0)
    assert await bucket.write("key", TWO, revision) == revision + 2


async def test_values_and_revisions_outlive_a_killed_server(nats, bucket):
    revision = 0
    for _ in range(50):
        stale, revision = revision, await bucket.write("key", ONE, revision)
    nats.kill()
    with pytest.raises(Unavailable):
        await bucket.read("key", LeaseRecord)
    waiting = asyncio.create_task(bucket.settle("key", TWO, revision))
    await nats.start()
    assert await waiting == revision + 1
    with pytest.raises(Conflict):
        await bucket.write("key", ONE, stale)


async def test_a_write_whose_answer_was_lost_is_recognised_and_not_made_twice(bucket):
    revision = await bucket.write("key", ONE, 0)
    assert await bucket.settle("key", ONE, 0) == revision
    with pytest.raises(Conflict):
        await bucket.settle("key", TWO, 0)


async def test_a_task_that_is_cancelled_just_as_its_answer_comes_is_still_cancelled(bucket):
    for turns in range(30):
        task = asyncio.create_task(bucket.read("key", LeaseRecord))
        for _ in range(turns):
            await asyncio.sleep(0)
            time.sleep(0.001)  # lets the server answer, without a turn of the loop
        was_running = task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() == was_running


async def test_a_ttl_would_forget_the_revision_too_so_such_a_bucket_is_refused(nats, bucket):
    keys = await bucket._jetstream.create_key_value(bucket="fleeting", ttl=0.1)
    await keys.update("key", b"1", 0)
    while (await keys.status()).values:
        await asyncio.sleep(0.02)
    assert await keys.update("key", b"2", 0)  # as if it had never been
    assert "has a TTL" in await refusal(nats.url, bucket="fleeting")


async def test_a_bucket_in_memory_is_refused(nats, bucket):
    await bucket._jetstream.create_key_value(bucket="volatile", storage="memory")
    assert "kept in memory" in await refusal(nats.url, bucket="volatile")


async def test_replicas_that_cannot_be_had_safely_are_refused(nats):
    assert "replicas" in await refusal(nats.url, replicas=3)


async def test_a_bucket_with_fewer_replicas_than_asked_for_is_reported(nats, bucket, caplog):
    assert "too_few_replicas" not in caplog.text
    async with Bucket(ClusterConfig(urls=(nats.url,), replicas=3)).opened() as found:
        assert found.lease_s == 6
    assert "too_few_replicas" in caplog.text


async def test_a_lost_bucket_is_not_taken_for_a_missing_character(bucket):
    assert await bucket.read(character_key("ada"), LeaseRecord) == (None, 0)
    await bucket._jetstream.delete_key_value("truestep")
    with pytest.raises(Unavailable):
        await bucket.read(character_key("ada"), LeaseRecord)


@pytest.mark.parametrize(
    ("stored", "cause"), [(b'{"version": 99}', "is version 99"), (b"\xff{", "damaged")]
)
async def test_a_record_that_cannot_be_read_is_named(bucket, stored, cause):
    await bucket._keys.put("key", stored)
    with pytest.raises(InputError, match=f"record key .*{cause}"):
        await bucket.read("key", LeaseRecord)


async def test_any_name_makes_a_key_of_its_own(bucket):
    for name in ("ada", "Ada", "a.b", "a b", "*", ">", "王小明", "???~~~"):
        assert await bucket.write(character_key(name), ONE, 0)


async def test_a_server_that_cannot_be_used_is_named_without_the_password(needs_nats, tmp_path):
    server = NatsServer(tmp_path, ["--user", "game", "--pass", "sesame"])
    try:
        await server.start()
        where = f"127.0.0.1:{server.port}"
        plain = await refusal(f"nats://game:sesame@{where}", connect_s=1)
        wrong = await refusal(f"nats://game:sesame2@{where}", connect_s=1)
    finally:
        server.kill()
    gone = await refusal(f"nats://game:sesame@{where}", connect_s=0.2)
    assert "JetStream does not answer" in plain
    assert "Authorization" in wrong
    for message in (plain, wrong, gone):
        assert where in message
        assert "sesame" not in message


def test_without_nats_py_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nats", None)
    with pytest.raises(InputError, match="pip install nats-py"):
        Bucket(ClusterConfig(urls=("nats://127.0.0.1:1",)))


async def test_a_wrong_password_is_named_as_the_cause_and_not_repeated(needs_nats):
    bucket = Bucket(ClusterConfig(urls=("nats://ops:hunter2@127.0.0.1:1",), connect_s=0.1))

    async def refused(_urls, error_cb, **_options):
        await error_cb(Exception("nats: 'Authorization Violation'"))
        await error_cb(ConnectionResetError())
        await asyncio.Event().wait()

    bucket._client.connect = refused
    with pytest.raises(InputError, match="Authorization Violation") as caught:
        await bucket.opened().__aenter__()
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "written"),
    [
        (["--user", "g@me", "--pass", "p@ss/w:rd#%é"], "g%40me:p%40ss%2Fw%3Ard%23%25%C3%A9"),
        (["--auth", "to/ken+"], "to%2fken+"),
        (["--user", "g%40", "--pass", "100%"], "g%2540:100%"),
        (["--user", "game", "--pass", "5%off%41"], "game:5%off%41"),
        (["--user", "game", "--pass", "99%de"], "game:99%de"),
        (["--user", "game", "--pass", "as%41written"], "game:as%41written"),
    ],
)
async def test_credentials_are_percent_decoded_or_else_taken_as_written(
    needs_nats, tmp_path, caplog, options, written
):
    caplog.set_level("DEBUG")
    server = NatsServer(tmp_path, ["-js", "-sd", str(tmp_path), *options])
    try:
        await server.start()
        config = ClusterConfig(urls=(f"nats://{written}@127.0.0.1:{server.port}",), connect_s=10)
        async with Bucket(config).opened() as bucket, asyncio.timeout(20):
            server.kill()
            await server.start()
            assert await bucket.settle("key", ONE, 0)
    finally:
        server.kill()
    assert "nats_regained" in caplog.text
    assert options[-1] not in caplog.text and written not in caplog.text


def test_a_password_with_a_bare_slash_is_not_shown_as_a_port():
    assert without_secrets(("nats://game:1234/abc@host:4222", "tls://b/")) == "host:4222, b"
