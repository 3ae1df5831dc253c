"""A cluster's store as a bucket of NATS JetStream. Only this module imports nats.

Only a write that succeeds proves anything. A leader that is cut off from its replicas goes on
answering reads, and refusing writes, from what it last knew.
"""

import asyncio
import contextlib
import itertools
import logging
import random
import time
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from ...errors import InputError
from ...server.logs import log
from .records import Kind, Record, decode
from .settings import ClusterConfig, credentials_in, without_secrets
from .store import REQUEST_S, RETRY_S, Conflict, Entry, Store, Unavailable

REPLICATED_VERSION_MIN = (2, 10)
"""Older servers could accept two writes that named one revision of a replicated key."""
_PING_S = 1
_STALL_S = 2
"""With no write accepted for this long, a request that fails moves on to another server."""
_QUORUM_KEY = "quorum"
_LOST_STREAM = 10_059
_TOO_FEW_SERVERS = 10_005


def _import_nats() -> Any:
    try:
        import nats
    except ImportError:
        raise InputError("a cluster needs nats-py: pip install nats-py") from None
    return nats


class Bucket(Store):
    """Use ``async with Bucket(config).opened()``."""

    name = "NATS"

    def __init__(self, config: ClusterConfig) -> None:
        self.replicas = config.replicas
        """Once it is opened, how many the bucket really has."""
        self._config = config
        self._nats = _import_nats()
        self._client = self._nats.NATS()
        self._jetstream = self._client.jetstream(timeout=REQUEST_S)
        self._keys: Any = None
        self._online = asyncio.Event()
        self._last_error = "no answer"
        self._written_s = self._connected_s = time.monotonic()

    @property
    def online(self) -> bool:
        return bool(self._client.is_connected)

    @property
    def lease_s(self) -> float:
        return self._config.lease_for(self.replicas)

    @contextlib.asynccontextmanager
    async def opened(self, *, create: bool = True) -> AsyncIterator["Bucket"]:
        """Raises InputError unless NATS is there, with JetStream, within ``connect_s``."""
        try:
            try:
                async with asyncio.timeout(self._config.connect_s):
                    await self._connect()
                    await self._find_bucket(create)
            except TimeoutError:
                where, waited_s = without_secrets(self._config.urls), self._config.connect_s
                detail = f"cannot use NATS at {where} after {waited_s:g} s: {self._last_error}"
                raise InputError(detail) from None
            if self.replicas < (wanted := self._config.replicas):
                log(logging.WARNING, "too_few_replicas", found=self.replicas, wanted=wanted)
            yield self
        finally:
            self._online.clear()
            with contextlib.suppress(Exception):  # it may never have connected
                async with asyncio.timeout(REQUEST_S):
                    await self._client.close()

    async def _connect(self) -> None:
        readings = itertools.cycle(credentials_in(self._config.urls))

        async def failed(error: Exception) -> None:
            if "Authorization" in str(error):
                self._client.options.update(next(readings))
            # NATS hangs up as it refuses a password, and the reset may arrive before the reason.
            if not (
                isinstance(error, ConnectionResetError) and "Authorization" in self._last_error
            ):
                self._last_error = str(error) or type(error).__name__

        async def lost() -> None:
            if self._online.is_set():
                log(logging.WARNING, "nats_lost")
            self._online.clear()

        async def regained() -> None:
            log(logging.INFO, "nats_regained")
            self._connected_s = time.monotonic()
            self._online.set()

        await self._client.connect(
            random.sample(self._config.urls, len(self._config.urls)),
            dont_randomize=True,  # shuffled once, so that each reconnection tries the next server
            name="truestep",
            error_cb=failed,
            disconnected_cb=lost,
            reconnected_cb=regained,
            max_reconnect_attempts=-1,
            reconnect_time_wait=RETRY_S,
            connect_timeout=REQUEST_S,
            ping_interval=_PING_S,
            **next(readings),
        )
        self._online.set()

    async def _find_bucket(self, create: bool) -> None:
        while True:
            try:
                return await self.bind(create=create)
            except Unavailable as error:
                self._last_error = f"JetStream does not answer; is it on, on each server? ({error})"
                await asyncio.sleep(RETRY_S)

    async def bind(self, *, create: bool = True) -> None:
        """Find the bucket or make it, and check that it cannot lose records or give stale ones."""
        name, errors = self._config.bucket, self._nats.js.errors
        async with self._request():
            try:
                keys = await self._jetstream.key_value(name)
            except errors.BucketNotFoundError:
                if not create:
                    raise InputError(f"NATS has no bucket named {name!r}") from None
                keys = await self._create()
            stream = (await keys.status()).stream_info.config
        self._check(stream)
        self._keys, self.replicas = keys, stream.num_replicas

    async def _create(self) -> Any:
        name, replicas = self._config.bucket, self._config.replicas
        self._check_replicas(replicas)
        try:
            return await self._jetstream.create_key_value(
                bucket=name, replicas=replicas, direct=False
            )
        except self._nats.js.errors.APIError as error:
            if error.code == 503 or error.err_code == _TOO_FEW_SERVERS:  # they may be starting
                raise
            raise InputError(f"NATS refuses the bucket {name!r}: {error.description}") from None

    def _check(self, stream: Any) -> None:
        self._check_replicas(stream.num_replicas)
        faults = {
            "has a TTL, which would delete characters": stream.max_age,
            "is kept in memory, which a restart of NATS would empty": stream.storage == "memory",
            "allows direct reads, which may be stale": stream.allow_direct
            and stream.num_replicas > 1,
        }
        for fault, found in faults.items():
            if found:
                raise InputError(f"the bucket {self._config.bucket!r} {fault}")

    def _check_replicas(self, replicas: int) -> None:
        version = self._client.connected_server_version
        if replicas > 1 and (version.major, version.minor) < REPLICATED_VERSION_MIN:
            found = f"{version.major}.{version.minor}"
            raise InputError(f"a bucket with replicas needs NATS 2.10 or later, not {found}")

    @contextlib.asynccontextmanager
    async def _request(self) -> AsyncIterator[None]:
        if not self.online:  # the client would queue the request without limit on its age
            raise Unavailable("not connected")
        task = asyncio.current_task()
        assert task is not None
        cancellations = task.cancelling()
        try:
            yield
        except (self._nats.errors.Error, OSError) as error:
            await self._leave_stalled_server()
            raise Unavailable(str(error) or type(error).__name__) from None
        finally:
            # Python 3.11's wait_for, which the client uses, forgets a cancellation that comes
            # with the answer. A node would then wait for ever for its tasks to end.
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError

    async def _leave_stalled_server(self) -> None:
        """A server that is cut off from the others answers pings, so the client would stay."""
        now_s = time.monotonic()
        stalled = now_s - self._written_s >= _STALL_S and now_s - self._connected_s >= REQUEST_S
        if stalled and self.online and len(self._client.servers) > 1:
            await self._client.force_reconnect()

    async def read(self, key: str, kind: type[Kind]) -> Entry[Kind]:
        return await self._get(kind, subject=f"$KV.{self._config.bucket}.{key}")

    async def placement(self) -> Any:
        """nats-py's ``ClusterInfo``: which server leads, and which follow. Raises Unavailable."""
        async with self._request():
            return (await self._keys.status()).stream_info.cluster

    async def reach_quorum(self) -> None:
        if self.replicas > 1:
            async with self._request():
                await self._keys.put(_QUORUM_KEY, b"")

    async def read_next(self, prefix: str, kind: type[Kind], after: int) -> Entry[Kind]:
        subject = f"$KV.{self._config.bucket}.{prefix}.*"
        return await self._get(kind, seq=after + 1, subject=subject, next=True)

    async def _get(self, kind: type[Kind], **which: object) -> Entry[Kind]:
        name = self._config.bucket
        async with self._request():
            try:
                # Not ``KeyValue.get``, which reports a deleted bucket as a missing key.
                stored = await self._jetstream.get_msg(f"KV_{name}", **which)
            except self._nats.js.errors.NotFoundError as error:
                if error.err_code == _LOST_STREAM:
                    raise
                return Entry(None, 0)
        key, deleted = stored.subject.removeprefix(f"$KV.{name}."), not stored.data
        return Entry(None if deleted else decode(key, stored.data, kind), stored.seq)

    async def write(self, key: str, record: Record, revision: int) -> int:
        async with self._request():
            try:
                written = await self._keys.update(key, msgspec.json.encode(record), revision)
            except self._nats.js.errors.KeyWrongLastSequenceError:
                raise Conflict(key) from None
        self._written_s = time.monotonic()
        return int(written)

    async def purge(self, keys: str) -> None:
        name = self._config.bucket
        async with self._request():
            await self._jetstream.purge_stream(f"KV_{name}", subject=f"$KV.{name}.{keys}")

    async def pause(self) -> None:
        await super().pause()
        await self._online.wait()
