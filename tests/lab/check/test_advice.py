"""`truestep check` names the one mistake planted in each client, and none in honest ones."""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence

import pytest
from nodes import invoke
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.errors import InputError
from truestep.lab.check.advice import adviser
from truestep.lab.soak.faults import FaultInjector
from truestep.lab.soak.network import Route
from truestep.lab.soak.places import Places
from truestep.lab.soak.players.honest import add_laggard, add_player
from truestep.lab.soak.rig import Rig, Socket
from truestep.maps import load_map
from truestep.protocol import FrameSplitter, decode_server, encode, messages
from truestep.replay import RecordSettings
from truestep.server.recording import Recording

HOME = 20_000, 9_000
FRAME_MS, LEG_MS, LAP_MS, PLAY_MS = 40, 2_400, 4_800, 30_000


def same(*values):
    return values if len(values) > 1 else values[0]


@dataclasses.dataclass
class Ways:
    """A port of the protocol, which runs and rests by turns. The defaults are right."""

    exact: bool = False
    every_ms: int = 320
    ahead_cm: int = 300
    func: int = 1
    waits: int = 1
    stamp: Callable = same
    rot: Callable = lambda degrees: degrees // 5
    point: Callable = same
    fields: Callable = same
    """Of a destination and an exact position."""
    ack: Callable = same
    ack_after_ms: int = 0
    placing_causes: Sequence = range(2, 7)


class Port:
    def __init__(self, rig, name, ways):
        self.rig, self.ways, self.frames = rig, ways, FrameSplitter(1 << 20)
        self.at, self.speed_cm_s, self.degrees, self.due = None, 0, 0, []
        self.socket = Socket(rig, Route(60, 60, 30), self.receive)
        self.send(messages.Hello(1, ["acks", *["exact"] * ways.exact]))
        self.send(messages.Join(name, place=HOME))
        rig.start(self.play(), 400)

    def send(self, message):
        self.socket.up.write(self.rig.now_ms, encode(message))

    def receive(self, data):
        for message in map(decode_server, self.frames.feed(data)):
            if isinstance(message, messages.Change):
                self.speed_cm_s = message.speed_sub_s / 256
                if message.cause in self.ways.placing_causes:
                    self.at = message.x, message.y
                after_ms = self.ways.ack_after_ms * (message.cause != 2)
                self.due.append((self.rig.now_ms + after_ms, self.ways.ack(message.number)))

    def ahead(self, cm):
        angle = math.radians(self.degrees)
        return self.at[0] + cm * math.sin(angle), self.at[1] + cm * math.cos(angle)

    def report(self, func, cm=0):
        ways, named, exact = self.ways, self.ahead(cm * func), ()
        if func and ways.exact:
            named, exact = ways.fields(self.ahead(ways.ahead_cm), self.at)
        stamp_ms = int(ways.stamp(self.rig.now_ms)) % 2**32
        head = func, 0, int(ways.rot(self.degrees)), *map(int, ways.point(*named)), stamp_ms
        self.send(messages.Move(*head, None, *map(int, exact)))

    def play(self):
        ways = self.ways
        for time_ms in range(0, PLAY_MS, FRAME_MS):
            while self.due and self.due[0][0] <= self.rig.now_ms:
                if (number := self.due.pop(0)[1]) is not None:
                    self.send(messages.Ack(number))
            lap, into_ms = divmod(time_ms, LAP_MS)
            self.degrees = (20, 200, 110, 250, 65, 160, 35)[lap]
            if into_ms < LEG_MS:
                if into_ms % ways.every_ms == 0:
                    self.report(ways.func, ways.ahead_cm * bool(into_ms))
                self.at = self.ahead(self.speed_cm_s * FRAME_MS / 1000)
            elif into_ms < LEG_MS + ways.waits * FRAME_MS:
                self.report(0)
            yield FRAME_MS


class Creeper(Port):
    """Held up by a wall, it reports on every frame."""

    def report(self, func, cm=0):
        self.at = self.at[0] + 1, self.at[1]
        super().report(func, cm)


def exactly(fields):
    return Ways(exact=True, fields=fields)


FAULTS = {
    # name: (its ways, the code of the advice, words of that)
    "seldom": (Ways(every_ms=1_000), "moves_seldom", "1,000 ms"),
    "seldom-exact": (Ways(every_ms=800, exact=True), "moves_seldom", "800 ms"),
    "flood": (Ways(every_ms=40), "moves_flood", "40 ms"),
    "no-wait": (Ways(waits=0), "no_wait", "6 runs"),
    "no-move": (Ways(func=0), "no_move", "320 ms"),
    "creeper": (Ways(waits=30), "waits_flood", "40 ms"),
    "restless": (Ways(waits=30), "waits_repeated", "40 ms"),
    "uncut": (Ways(ahead_cm=5_000), "destinations_uncut", "cm ahead"),
    "uncut-exact": (Ways(ahead_cm=1_500, exact=True), "destinations_uncut", "1,500 cm"),
    "fast": (Ways(stamp=lambda ms: ms * 1.2), "clock_fast", "fast"),
    "slow": (Ways(stamp=lambda ms: ms * 0.8), "clock_slow", "slow"),
    "frozen": (Ways(stamp=lambda ms: 7), "clock_frozen", "was 7"),
    "seconds": (Ways(stamp=lambda ms: ms / 1000), "clock_unit", "counts seconds"),
    "micro": (Ways(stamp=lambda ms: ms * 1000), "clock_unit", "microseconds"),
    "leaps": (Ways(stamp=lambda ms: ms + 60_000 * (ms > 12_000)), "clock_jumps", "ms ahead"),
    "resets": (Ways(stamp=lambda ms: ms % 9_000), "clock_jumps", "ms back"),
    "mute": (Ways(ack=lambda number: None), "acks_missing", "change 1 "),
    "once": (Ways(ack=lambda number: 1), "acks_missing", "change 2 "),
    "late": (Ways(ack_after_ms=4_000), "acks_late", "took about 4,"),
    "ahead": (Ways(ack=lambda number: number + 1), "ack_never_issued", "change 2,"),
    "stays": (Ways(placing_causes=[2]), "placements_ignored", "put at 30000,9000"),
    "stays-exact": (Ways(placing_causes=[2], exact=True), "placements_ignored", "put at 30000,"),
    "bare": (exactly(lambda to, at: (to, ())), "exact_missing", "no exact position"),
    "copied": (exactly(lambda to, at: (to, to)), "exact_wrong", "same as x, y"),
    "swapped": (exactly(lambda to, at: (at, to)), "exact_wrong", "swapped"),
    "stuck": (exactly(lambda to, at: (to, HOME)), "exact_wrong", "stays where it was"),
    "exact-m": (exactly(lambda to, at: (to, (200, 90))), "exact_wrong", "was 200,90"),
    "mirrored": (Ways(rot=lambda degrees: -degrees % 360 // 5), "headings", "mirrored in x"),
    "degrees": (Ways(rot=same, exact=True), "headings", "in degrees"),
    "radians": (Ways(rot=math.radians), "headings", "in radians"),
    "from-x": (Ways(rot=lambda degrees: (90 - degrees) % 360 // 5), "headings", "swapped"),
    "unturning": (Ways(rot=lambda degrees: 63, exact=True), "headings", "do not match"),
    "metres": (Ways(point=lambda x, y: (x / 100, y / 100)), "coordinates", "in metres"),
    "axes": (Ways(point=lambda x, y: (y, x)), "coordinates", "swapped"),
}
RIGHT = {
    "right": Ways(),
    "right-exact": Ways(exact=True),
    "two-waits": Ways(waits=2),
    "brisk": Ways(every_ms=120, exact=True),
    "far-sighted": Ways(ahead_cm=1_000),
    "slewing": Ways(stamp=lambda ms: ms * 1.005),
    "own-clock": Ways(stamp=lambda ms: ms - 20_000),
}


def checked(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def record(rig, path, duration_ms):
    recording = Recording(path, RecordSettings(embed_map=True))
    rig.watch(recording)
    rig.monitor.check = lambda: None
    rig.run(duration_ms)
    recording.recorder.close()


@pytest.fixture(scope="module")
def recordings(field, tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "recordings"
    folder.mkdir()
    rig = Rig(field, players_max=64)
    for name, ways in ({name: fault[0] for name, fault in FAULTS.items()} | RIGHT).items():
        (Creeper if name == "creeper" else Port)(rig, name, ways)

    def change_speeds():
        while True:
            for actor in rig.world.ids():
                rig.commands.set_speed(actor, 100)
            yield LAP_MS

    def teleport():
        for actor in rig.world.ids():
            if rig.world.actor(actor).name.startswith(("stays", "right")):
                rig.commands.teleport(actor, 30_000, 9_000)
                rig.commands.set_speed(actor, 110)  # a later change must not hide the place
        yield PLAY_MS

    rig.start(change_speeds(), 3_200)
    rig.start(teleport(), 6_000)
    record(rig, folder, PLAY_MS)
    return folder


@pytest.fixture(scope="module")
def found(recordings):
    return checked(recordings, "--json")


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_mistake_is_named_and_nothing_else(found, name):
    _, code, words = FAULTS[name]
    advice = [each for each in found["advice"] if each["player"] == name]
    assert [each["code"] for each in advice] == [code], advice
    assert words in advice[0]["what"] and advice[0]["where"].startswith("tick ")


def test_clients_that_keep_to_the_protocol_get_no_advice(found):
    assert found["players"].keys() == {*FAULTS, *RIGHT}
    assert [each for each in found["advice"] if each["player"] in RIGHT] == []


def test_a_chosen_player_is_also_told_of_its_clocks_offset(recordings):
    text = checked(recordings.parent, "--player", "own-clock")
    assert "own-clock: Its clock is not the server's, but 20.1 s behind." in text
    assert "Advice" not in checked(recordings, "--player", "right")


def test_a_recording_and_its_exported_trace_agree(recordings, found, tmp_path):
    chosen = "--format", "trace", "--player", "uncut"
    invoke("replay", "export", recordings, *chosen, "-o", tmp_path / "t.csv")
    traced = checked(tmp_path / "t.csv", "--json")
    (advice,) = traced["advice"]
    assert advice["what"] in [each["what"] for each in found["advice"]]
    line = (tmp_path / "t.csv").read_text().splitlines()[int(advice["where"].split()[1]) - 1]
    assert line.startswith(f"{advice['arrival_ms']},uncut,move,")
    assert traced["players"]["uncut"]["violations"] == found["players"]["uncut"]["violations"]


def test_a_long_connection_is_judged_in_stretches(recordings, monkeypatch):
    monkeypatch.setattr(adviser, "STRETCH_RECORDS_MAX", 100)
    (advice,) = checked(recordings, "--player", "flood", "--json")["advice"]
    assert advice["code"] == "moves_flood" and advice["count"] > 300


def test_a_folder_with_no_recordings_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no recordings"):
        checked(tmp_path)


def test_the_honest_crowd_gets_no_advice_through_lag_and_stalls(tmp_path):
    game_map = load_map()
    rig, places = Rig(game_map, seed=3, players_max=30), Places(game_map)
    injector = FaultInjector(rig, places)
    for number in range(28):
        (add_player if number < 24 else add_laggard)(rig, places, injector, number)
    record(rig, tmp_path / "a.tsr", 30_000)
    found = checked(tmp_path / "a.tsr", "--json")
    assert len(found["players"]) == 28 and found["advice"] == []
