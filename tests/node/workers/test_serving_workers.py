"""`serve --workers`, as processes. One server goes through it all, since each start is dear."""

import asyncio
import os
import re
import signal
import ssl
import subprocess
import sys

import aiohttp
import jwt
import market
import psutil
import pytest
import trustme
from classic_client import Client, SocketLine
from market import Guest
from nodes import Served, ask, eventually, hosted, invoke
from viewers import feed_socket, fetch_list, next_frame

from truestep.cli.worker import COMMAND
from truestep.node.workers.crew import START_S
from truestep.protocol import FrameSplitter, decode_server, encode
from truestep.protocol import messages as m
from truestep.replay import verify

SECRET, ADMIN = "s" * 32, "a" * 16
GAME = """
from market import Message, setup as usual

def setup(game):
    usual(game)
    game.on(Message, "edition")(lambda message: message.actor.send("edition", {}))
"""
DOORS = (
    f"http = {{ port = 0, admin_token = '{ADMIN}' }}",
    "viewer.port = 0",
    "websocket.port = 0",
    "classic.port = 0",
    "tls.certificate = 'chain.pem'",
    "reload = true",
)


def token(name):
    return jwt.encode({"sub": name, "exp": 2**32}, SECRET)


class Story:
    def __init__(self, folder):
        self.folder, self.game = folder, folder / "game.py"
        self.game.write_text(GAME.format(1))
        authority, self.tls = trustme.CA(), ssl.create_default_context()
        authority.configure_trust(self.tls)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "chain.pem"
        )
        self.settings = market.settings(f"auth.secret = '{SECRET}'", game=self.game)

    def guest(self, name, zone="", **more):
        return Guest(self.server.port, name, zone, token=token(name), tls=self.tls, **more)

    def admin(self, path, order=None):
        return ask(self.server.ports["http"], f"/admin/{path}", order, ADMIN)

    def places(self):
        return {row["name"]: row["worker"] for row in self.admin("zones")[1]}

    def metric(self, series):
        page = ask(self.server.ports["http"], "/metrics")[1]
        return float(re.search(rf"^truestep_{re.escape(series)} (\S+)$", page, re.MULTILINE)[1])

    def pid_of(self, worker):
        return int(re.findall(rf"worker_started number={worker} pid=(\d+)", self.server.log)[-1])

    def play_without_workers(self):
        invoke("account", "add", "cy", "--data", self.folder / "data", typed="open sesame\n")
        with hosted(self.folder, self.settings) as node:
            with Guest(node.port, "ada", token=token("ada")) as ada:
                self.purse = ada.get_rich()
            with Guest(node.port, "bo", token=token("bo")) as bo:
                bo.go("delve")
                self.crypt = bo.zone

    def find_it_all_on_two_workers(self):
        self.home, self.away = map(self.places().get, market.ZONES)
        assert {self.home, self.away} == {1, 2}
        assert ask(self.server.ports["http"], "/ready")[0] == 200
        with self.guest("bo") as bo:
            assert bo.zone == self.crypt
            (instance,) = self.admin("instances")[1]
            assert (instance["players"], instance["worker"]) == (1, self.places()[self.crypt])
        with self.guest("ada") as ada:
            assert [(hop.host, hop.zone) for hop in ada.hops] == [("127.0.0.1", "main")]
            assert ada.say("count")["purse"] == self.purse - 3  # the toll for leaving

    def cross_between_workers(self):
        with self.guest("ada") as ada:
            first = ada.port
            ada.say("post", "main.2")
            ada.go("warp", "main.2")
            assert ada.port != first and ada.hops[-1].ticket
            assert eventually(lambda: ada.say("letters")) == ["greeting"]
            (row,) = [row for row in self.admin("players")[1] if row["name"] == "ada"]
            assert (row["zone"], row["worker"]) == ("main.2", self.away)
            assert self.admin("character?name=ada")[1]["playing"]
            assert self.metric('players{zone="main.2"}') == 1
            self.game.write_text(GAME.format(22))
            eventually(lambda: ada.say("edition") == 22)
            assert self.admin("kick", {"name": "ada"})[1]["recorded_in"] == "main.2"
            assert ada.caller.next(m.Bye).reason == "kicked"
        assert self.admin("character?name=bo")[1]["zone"] == self.crypt
        assert self.admin("kick", {"name": "nobody"})[0] == 404
        assert self.admin("kick", "{")[0] == 400

    def enter_by_the_classic_wire(self):
        lines = []

        def dial(port):
            lines.append(SocketLine(port))
            return Client(lines[-1], tail=b"\xaf")

        key = dial(self.server.ports["classic_auth"]).ask_for_key(b"cy", b"open sesame")
        client = dial(self.server.ports["classic"])
        client.present_key(b"cy", key)
        client.read_list()
        client.send(bytes([6, 0]))
        dial(client.until("warp").port).play(b"cy", key)
        assert "cy" in [row["name"] for row in self.admin("players")[1]]
        for line in lines:
            line.hang_up()

    async def enter_by_websocket(self):
        async def join(port):
            url, splitter = f"wss://127.0.0.1:{port}/", FrameSplitter(1 << 22)
            async with aiohttp.ClientSession() as web, web.ws_connect(url, ssl=self.tls) as socket:
                await socket.send_bytes(encode(m.Hello(1, [], token("di"))))
                await socket.send_bytes(encode(m.Join("di", "main.2", None)))
                while True:
                    for told in map(decode_server, splitter.feed(await socket.receive_bytes())):
                        if isinstance(told, m.Redirect | m.Joined):
                            return told

        redirect = await join(self.server.ports["websocket"])
        assert (await join(redirect.ports["websocket"])).zone == "main.2"

    async def view_each_zone(self):
        url = f"http://127.0.0.1:{self.server.ports['viewer']}/"
        zones = [(row["name"], row["worker"]) for row in (await fetch_list(url, "zones"))["rows"]]
        assert zones == list(self.places().items()) and zones[-1][0] == self.crypt
        with self.guest("vi", "main", offers=["acks"]) as vi:
            for zone in market.ZONES:
                if zone != vi.zone:
                    vi.go("warp", zone)
                (row,) = (await fetch_list(url, "players", "vi"))["rows"]
                assert (row["zone"], row["worker"]) == (zone, self.places()[zone])
                vi.caller.send(m.Move(0, 0, 0, 0, 0, 0, vi.placed.number))  # to the map's corner
                while not vi.caller.next(m.Change).reason:
                    pass
        (suspect,) = (await fetch_list(url, "suspects"))["rows"]
        assert {finding["zone"] for finding in suspect["findings"]} == set(market.ZONES)
        async with feed_socket(url) as socket:
            for zone in ("main.2", "main", "main.2"):
                frame = await next_frame(socket, zone=zone)
                assert frame["scene"]["zone"] == zone
                assert frame["play"]["port"] == self.server.ports["websocket"]

    def lose_a_worker(self):
        ticks, killed = self.metric("tick_work_seconds_count"), self.pid_of(self.away)
        with self.guest("ada") as ada:
            purse = ada.say("count")["purse"]
            os.kill(killed, signal.SIGKILL)
            eventually(lambda: f"worker_ended number={self.away}" in self.server.log)
        with self.guest("ada") as ada:
            assert ada.zone == "main.2" and ada.say("count")["purse"] in (purse, purse - 3)
            assert ada.say("letters") == ["greeting"] and self.places()["main.2"] == self.home
        assert self.metric("tick_work_seconds_count") >= ticks
        eventually(lambda: self.pid_of(self.away) != killed, START_S)
        eventually(lambda: {self.places().get(zone) for zone in market.ZONES} == {1, 2})
        assert self.metric(f'worker_restarts_total{{worker="{self.away}"}}') == 1

    def count_without_workers(self, folder):
        """Gives Ada's purse, once all of the gold has been found."""
        with hosted(folder, self.settings) as node:
            guests = [
                Guest(node.port, name, zone, token=token(name))
                for name, zone in (("ada", ""), ("bo", ""), ("eve", "main"), ("fay", "main.2"))
            ]
            ada, bo, *auditors = (guest.say("count") for guest in guests)
            assert guests[1].zone == self.crypt and guests[3].say("letters") == ["greeting"]
            for guest in guests:
                guest.caller.socket.close()
        assert ada["purse"] + sum(each["vault"] for each in auditors) == market.TOTAL
        assert bo["vault"] == market.TOTAL / 2
        return ada["purse"]


@pytest.mark.skipif(os.name != "posix", reason="workers need Unix")
def test_a_data_folder_goes_to_workers_and_back_whole(tmp_path):
    story = Story(tmp_path)
    story.play_without_workers()
    (tmp_path / "workers.toml").write_text("\n".join([story.settings, *DOORS]))
    arguments = "--config", tmp_path / "workers.toml", "--workers", 2
    with Served(*arguments, environment={"PYTHONPATH": os.pathsep.join(sys.path)}) as story.server:
        story.find_it_all_on_two_workers()
        story.cross_between_workers()
        story.enter_by_the_classic_wire()
        asyncio.run(story.enter_by_websocket())
        asyncio.run(story.view_each_zone())
        story.lose_a_worker()
        with story.guest("ada") as ada:
            ada.say("trade", 7)
            invoke("backup", tmp_path / "copy/data", "--data", tmp_path / "data")
            purse, children = ada.get_rich(), psutil.Process(story.server.process.pid).children()
            assert story.server.stop() == 0, story.server.log
            assert ada.caller.next(m.Bye).reason == "shutdown"
        assert not any(child.is_running() for child in children)
        assert not re.search("ERROR|Traceback", story.server.log), story.server.log
    assert story.count_without_workers(tmp_path) == purse - 3
    story.count_without_workers(tmp_path / "copy")
    for path in tmp_path.glob("data/recordings/**/*.tsr"):
        assert verify(path).ok, path


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a process with its parent")
def test_a_worker_that_is_stuck_ends_with_its_parent():
    parent = f"""
import signal, socket, subprocess, sys
ours, theirs = socket.socketpair()
worker = subprocess.Popen([*{COMMAND!r}, str(theirs.fileno())], pass_fds=[theirs.fileno()],
                          start_new_session=True)
ours.recv(1)
worker.send_signal(signal.SIGSTOP)
print(worker.pid, flush=True)
sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", parent], env=environment, **pipes) as front:
        worker = psutil.Process(int(front.stdout.readline()))
        front.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    try:
        eventually(has_ended)
    finally:
        if not has_ended():
            worker.kill()
