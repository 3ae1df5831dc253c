"""One worker on a thread, against a server that the test can hold up."""

import asyncio
import contextlib
import multiprocessing

import pytest
from grids import open_map

from truestep.lab.load import worker
from truestep.lab.load.behaviours import parse_mix
from truestep.lab.load.bots.driver import Share
from truestep.lab.load.plan import Plan
from truestep.lab.load.roles import assign_roles
from truestep.lab.load.scripts import Scripts
from truestep.lab.load.survey import survey
from truestep.lab.load.tally import Tally
from truestep.server import Server, serve


class Bots:
    def __init__(self, pipe):
        self.pipe, self.tally, self.report = pipe, Tally(), None

    def read(self):
        self.report = self.pipe.recv()
        self.tally.add(self.report.tally)

    async def until(self, condition):
        async with asyncio.timeout(100):
            while not (self.report and condition()):
                await asyncio.to_thread(self.read)


@pytest.fixture
def server(tmp_path):
    server = Server()
    server.add_zone("main", open_map(tmp_path))
    return server


@contextlib.asynccontextmanager
async def playing(server, before=lambda: None, **options):
    async with serve(server, port=0) as port:
        plan = Plan(host="127.0.0.1", port=port, seconds=1, **options)
        site = await survey(plan, "t")
        before()
        ours, theirs = multiprocessing.Pipe()
        working = asyncio.create_task(asyncio.to_thread(worker.work, theirs))
        with ours:
            share = Share(plan, site, assign_roles(plan, site, "t", Scripts()), Scripts())
            await asyncio.to_thread(ours.send, share)
            yield Bots(ours)
        await working


async def test_bots_go_on_sending_while_the_server_is_frozen(server):
    async with playing(server, bots=10) as bots:
        await bots.until(lambda: bots.report.playing == 10)
        counts = server.zones["main"].counts
        while bots.tally.counts["packets"] < counts["packets"] + 50:
            bots.read()  # blocks the server's loop
        sent = bots.tally.counts["packets"]
        await bots.until(lambda: counts["packets"] >= sent)
        assert not bots.tally.lost and not bots.tally.corrected


async def test_a_ramp_spreads_the_joins(server):
    async with playing(server, bots=3, ramp_s=900) as bots:
        await bots.until(lambda: bots.tally.counts["packets"] >= 2)
        assert (bots.report.playing, bots.report.unjoined) == (1, 2)


async def test_bots_that_are_turned_away_try_again_and_visitors_come_back(server, monkeypatch):
    monkeypatch.setattr(worker, "_RETRY_MS", (10, 20))
    monkeypatch.setattr(worker, "_VISIT_MS", (100, 200))
    monkeypatch.setattr(worker, "_AWAY_MS", 100)
    join, refusals = server.join, [1, 1, 1]

    def join_unless_busy(link, *rest):
        return link.drop("busy") if refusals and refusals.pop() else join(link, *rest)

    def be_busy():
        monkeypatch.setattr(server, "join", join_unless_busy)

    async with playing(server, be_busy, bots=2, mix=parse_mix("visit")) as bots:
        await bots.until(
            lambda: bots.tally.times["join_ms"].total() > 4 and not bots.report.unjoined
        )
        assert bots.tally.counts["turned_away"] == 3 and not bots.tally.lost
        assert bots.report.connected == 2
