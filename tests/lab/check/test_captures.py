import collections
import csv
import dataclasses
import gzip
import json
import random
import struct

import pytest
from captures import pcapng_section, tcp_of, write_capture
from classic_client import MOVE, WAIT
from classic_stage import ClassicStage
from grids import map_from_rows, open_map
from typer.testing import CliRunner

from truestep.cli.app import app
from truestep.errors import InputError
from truestep.lab.check.capture import read_capture
from truestep.lab.check.checking import check_trace
from truestep.lab.check.traces import TraceRow
from truestep.maps import load_map
from truestep.protocol.classic import Dialect
from truestep.sim import Gate, Rules


@pytest.fixture(scope="module")
def walled(tmp_path_factory):
    return map_from_rows(tmp_path_factory.mktemp("walled"), [" " * 60 + "#"] * 250)


@pytest.fixture
def stage(walled):
    """Like the servers that are audited, it corrects nobody."""
    return ClassicStage(walled, rules=Rules(enforce=False))


@pytest.fixture
def audit(walled, tmp_path):
    def audit(segments, dialect=None, **options):
        path = write_capture(tmp_path / "play.pcap", segments, **options)
        capture = read_capture(path, walled, dialect)
        return check_trace(capture.rows, walled), [note.text for note in capture.notes]

    return audit


def eventful_play(stage, client):
    """Honest only in the light of what the server says."""
    stage.run(client, 0, 2)
    stage.commands.set_speed(client.id, 200)
    stage.run(client, 0, 8, speed_cm_s=900, stop=False)
    stage.commands.apply_gate(client.id, Gate.SLEEP, 50)
    stage.commands.knock_back(client.id, 300, 0)
    stage.tick(52)
    stage.commands.teleport(client.id, 9_000, 2_000)
    stage.commands.set_speed(client.id, 100)
    stage.tick(2)
    client.x, client.y = 9_000, 2_000
    stage.run(client, 90, 3)
    return client


def honest(stage, **options):
    return eventful_play(stage, stage.enter("ann", (1_000, 1_000), **options))


def assert_clean(reports, client):
    report = reports[client.name.decode()]
    assert (report.corrections, report.x, report.y) == (0, client.x, client.y)


@pytest.mark.parametrize(
    "options", [{}, {"ng": True}, {"link": 0}, {"link": 101}, {"link": 113}, {"link": 276}]
)
def test_honest_play_is_clean_in_each_kind_of_file(stage, audit, options):
    ann = honest(stage)
    reports, notes = audit(tcp_of(ann.auth.line.log, 39_999) + tcp_of(ann.line.log), **options)
    assert_clean(reports, ann)
    assert notes == [] and reports["ann"].distance_cm > 9_000


@pytest.mark.parametrize(
    ("first", "second", "order"),
    [
        ([(1, 9, 0), (1, 6, 0)], [(1, 9, 0), (1, 6, 0)], "<"),
        ([(1, 6, 0), (1, 6, 3_600)], [(1, 6, -5)], "<"),
        ([(1, 6, 0)], [(1, 3, 0)], ">"),
        ([(1, 128 + 20, 0), (113, 6, 0)], [(276, 9, 7)], "<"),
    ],
)
def test_each_pcapng_interface_and_section_has_its_own_clock_and_link(
    stage, walled, tmp_path, first, second, order
):
    ann = honest(stage)
    segments, mixed = tcp_of(ann.line.log), tmp_path / "mixed.pcapng"
    half = len(segments) // 2
    sections = (
        pcapng_section(segments[:half], first),
        pcapng_section(segments[half:], second, order),
    )
    mixed.write_bytes(b"".join(sections))
    capture = read_capture(mixed, walled)
    assert capture == read_capture(write_capture(tmp_path / "plain.pcap", segments), walled)
    assert_clean(check_trace(capture.rows, walled), ann)


def test_sequence_bytes_are_recognised(walled, audit):
    ann = honest(ClassicStage(walled, {"sequence": True}), tail=b"\xaf")
    reports, notes = audit(tcp_of(ann.line.log))
    assert_clean(reports, ann)
    assert notes == []


@pytest.mark.parametrize("seed", range(4))
def test_retransmitted_reordered_and_recut_segments_change_nothing(stage, audit, seed):
    ann, draw = honest(stage), random.Random(seed)
    segments = tcp_of(ann.line.log, size=7)
    for sent in segments[2:]:
        sent.time_ms += draw.choice([0, 0, 0, 30, 250])
    again = draw.sample(tcp_of(ann.line.log, size=11)[2:], 40)
    segments += [dataclasses.replace(sent, time_ms=sent.time_ms + 400) for sent in again]
    reports, notes = audit(segments)
    assert_clean(reports, ann)
    assert notes == []


def speed_hack(stage, client):
    stage.run(client, 0, 10, speed_cm_s=700)


def through_the_wall(stage, client):
    stage.run(client, 90, 3)


def ignoring(gate):
    def cheat(stage, client):
        stage.commands.apply_gate(client.id, gate)
        stage.run(client, 0, 6)

    return cheat


def running_in_walk_mode(stage, client):
    stage.commands.set_walking(client.id, True)
    stage.run(client, 0, 15)


@pytest.mark.parametrize(
    "cheat",
    [speed_hack, through_the_wall, ignoring(Gate.SLEEP), ignoring(Gate.DEAD), running_in_walk_mode],
)
def test_a_cheat_is_found_and_its_honest_neighbour_is_not(stage, audit, cheat):
    ann, bob = stage.enter("ann", (1_000, 1_000)), stage.enter("bob", (5_000, 1_000))
    cheat(stage, bob)
    eventful_play(stage, ann)
    reports, _ = audit(tcp_of(ann.line.log) + tcp_of(bob.line.log, 40_001))
    assert_clean(reports, ann)
    assert reports["bob"].violations > 0


def test_whichever_segment_of_play_is_missing_nobody_is_accused(stage, audit):
    ann = honest(stage)
    segments = tcp_of(ann.line.log)
    first = next(at for at, sent in enumerate(segments) if sent.data[:2] == b"\xfd\5") + 1
    for at in range(first, len(segments) - 1):
        if len(segments[at].data) > 1 and (not segments[at].from_client or at % 6 == 0):
            reports, notes = audit(segments[:at] + segments[at + 1 :])
            assert reports["ann"].corrections == 0, at
            assert "missing from the capture; started afresh" in "".join(notes), at


def test_a_cheat_after_a_gap_is_still_found(stage, audit):
    ann = honest(stage)
    stage.tick(60)
    stage.run(ann, 0, 1)
    ann.move(WAIT, ann.x, ann.y + 9_000)
    reports, _ = audit(
        [s for s in tcp_of(ann.line.log) if s.data[:1] != b"\x13" or s.time_ms > 3e3]
    )
    assert reports["ann"].violations == 1


def test_an_unknown_packet_starts_afresh_until_the_table_gives_its_size(stage, audit):
    ann = stage.enter("ann", (1_000, 1_000))
    faster = struct.pack("<BI8xB21x", 19, ann.id, 200)
    ann.line.write(b"\xc8" + b"\x77" * 9 + faster)
    stage.tick(60)
    stage.run(ann, 0, 1, speed_cm_s=900)
    stage.run(ann, 0, 10, speed_cm_s=900)
    reports, notes = audit(tcp_of(ann.line.log))
    assert_clean(reports, ann)
    assert "from the server, no packet has the header 200; started afresh" in notes
    reports, notes = audit(tcp_of(ann.line.log), Dialect(server_sizes={"200": 10}))
    assert_clean(reports, ann)
    assert notes == []


def test_the_stock_servers_other_packets_are_stepped_over(stage, audit):
    ann = stage.enter("ann", (1_000, 1_000))
    sizes = {76: 1_531, 21: 51, 28: 4, 10: 1, 135: 10, 254: 7}
    others = b"".join(bytes([header]).ljust(size, b"\xc7") for header, size in sizes.items())
    ann.line.write(others + b"\x2d\6\0\xc7\xc7\xc7" + b"\x22\x1f\0".ljust(31, b"\xc7"))
    stage.run(ann, 0, 10, speed_cm_s=900)
    reports, notes = audit(tcp_of(ann.line.log))
    assert reports["ann"].violations > 0 and notes == []


def test_a_packet_shorter_than_the_table_says_hides_no_update_to_the_players_cost(stage, audit):
    ann = stage.enter("ann", (1_000, 1_000))
    faster = struct.pack("<BI8xB21x", 19, ann.id, 200)
    ann.line.write(b"\x15" + b"\xc7" * 9 + faster + b"\xc7" * 20)
    stage.tick(60)
    stage.run(ann, 0, 1, speed_cm_s=900)
    stage.run(ann, 0, 10, speed_cm_s=900)
    assert_clean(audit(tcp_of(ann.line.log))[0], ann)


def test_an_unknown_packet_about_something_else_does_not_hide_a_speed_hack(stage, audit):
    ann = stage.enter("ann", (1_000, 1_000))
    ann.line.write(b"\xc8" + b"\x77" * 9)
    stage.run(ann, 0, 1)
    speed_hack(stage, ann)
    assert audit(tcp_of(ann.line.log))[0]["ann"].violations > 0


def test_a_login_strewn_with_unknown_packets_still_gives_the_player_and_its_speed(stage, audit):
    ann = stage.enter("ann", (1_000, 1_000))
    stage.run(ann, 0, 1)
    speed_hack(stage, ann)
    junk = b"\xc7" + b"\x77" * 20
    log = [
        (time_ms, side, junk + data + junk if data[:2] in (b"\xfd\4", b"\xfd\5") else data)
        for time_ms, side, data in ann.line.log
    ]
    reports, notes = audit(tcp_of(log))
    assert reports["ann"].violations > 0 and "header 199" in notes[0]


def test_a_warp_and_its_new_connection_start_afresh(stage, audit, tmp_path):
    stage.server.add_zone("other", open_map(tmp_path))
    ann = honest(stage)
    stage.server.warp(stage.server.players["ann"], "other", (20_000, 20_000))
    ann.until("warp")
    again = stage.dial().play(b"ann", ann.key)
    ann.line.log.append((stage.now_ms + 100, True, struct.pack("<B3xiiI", 7, ann.x, ann.y, 0)))
    stage.run(again, 180, 2)
    reports, notes = audit(tcp_of(ann.line.log) + tcp_of(again.line.log, 40_001))
    assert_clean(reports, again)
    assert notes[0] == "the server sent a warp; started afresh"


def test_a_push_through_a_wall_that_the_client_ignored_is_not_its_fault(stage, audit):
    ann = stage.enter("ann", (5_900, 1_000))
    ann.line.write(struct.pack("<BHIii", 5, 15, ann.id, 6_300, 1_000))
    stage.tick(100)
    stage.run(ann, 270, 1)
    stage.run(ann, 270, 1)
    reports, notes = audit(tcp_of(ann.line.log))
    assert_clean(reports, ann)
    assert "pushed the player" in notes[0]


def test_a_capture_that_cannot_be_judged_says_why(walled, stage, audit):
    segments = tcp_of(honest(stage).line.log)
    ciphered = honest(ClassicStage(walled, {"cipher": "xtea"}), first_key=b"1234abcd5678efgh")
    for kept, why in [
        ([sent for sent in segments if sent.from_client], "only one direction"),
        ([sent for sent in segments if not sent.from_client], "only one direction"),
        (segments[20:], "lacks the login"),
        (tcp_of(ciphered.line.log), "encrypted"),
        (tcp_of([(0, True, b"GET / HTTP/1.1\r\n\r\n")]), "none of its 1 TCP connections"),
    ]:
        with pytest.raises(InputError, match=why):
            audit(kept)


def test_frames_cut_short_by_the_capture_are_gaps(stage, audit):
    reports, notes = audit(tcp_of(honest(stage).line.log), snap=500)
    assert reports["ann"].corrections == 0 and "missing" in notes[0]


@pytest.mark.parametrize("ng", [False, True])
def test_a_damaged_file_gives_an_audit_or_an_input_error(walled, stage, tmp_path, ng):
    path = write_capture(tmp_path / "play.pcap", tcp_of(honest(stage).line.log), ng=ng)
    whole, draw = path.read_bytes(), random.Random(1)
    path.write_bytes(gzip.compress(whole[:-30]))
    assert "damaged after frame" in read_capture(path, walled).notes[-1].text
    outcomes = collections.Counter()
    for _ in range(100):
        data = bytearray(whole)
        for _ in range(draw.choice([1, 5, 40])):
            data[draw.randrange(len(data))] = draw.randrange(256)
        path.write_bytes(data)
        try:
            outcomes[len(check_trace(read_capture(path, walled).rows, walled))] += 1
        except InputError:
            outcomes["refused"] += 1
    assert outcomes[1] and outcomes["refused"]


def test_check_reads_a_capture_and_prints_its_notes(tmp_path):
    stage = ClassicStage(load_map())
    ann = stage.enter("ann")
    ann.move(WAIT, ann.x, ann.y + 9_000)
    stage.tick()
    ann.line.write(b"\xc8\1\1")
    path = write_capture(tmp_path / "play", tcp_of(ann.line.log), ng=True)
    checked = CliRunner().invoke(app, ["check", str(path), "--json"])
    result = json.loads(checked.stdout)
    assert checked.exit_code == 1 and result["players"]["ann"]["violations"] == 1
    assert result["notes"][0]["player"] == "ann" and "header 200" in result["notes"][0]["text"]
    (tmp_path / "sizes.toml").write_text("[classic.server_sizes]\n200 = 3\n")
    text = (
        CliRunner().invoke(app, ["check", str(path), "--config", f"{tmp_path}/sizes.toml"]).stdout
    )
    assert "ann" in text and "header 200" not in text


def sample_log(rows, base):
    """A sample trace's player, as a classic server would have talked with it."""
    log = []
    for row in rows:
        at_ms, event = int(row["arrival_ms"]), row["event"]
        if event == "join":
            point, speed, awake_ms = (int(row["x"]) + base[0], int(row["y"]) + base[1]), 100, 0
            main = struct.pack("<BIH25sii6x", 113, 77, 0, row["player"].encode(), *point)
            add = struct.pack("<BIfii4xBHB10x", 1, 77, 0, *point, 6, 0, 100)
            log.append((at_ms, False, b"\xfd\4" + main + b"\xfd\5" + add))
        elif event in ("move", "wait"):
            point = int(row["x"]) + base[0], int(row["y"]) + base[1]
            fields = MOVE * (event == "move"), int(row["rot"]), *point, int(row["time_ms"]) % 2**32
            log.append((at_ms, True, struct.pack("<BBxBiiI", 7, *fields)))
        else:
            log.append((at_ms, False, (event, int(row["value"]))))
            if event != "speed":
                log.append((at_ms + int(row["value"]), False, ("wake", 0)))
    for at_ms, side, data in sorted(log, key=lambda entry: entry[0]):
        if isinstance(data, tuple):
            speed = data[1] if data[0] == "speed" else speed
            awake_ms = max(awake_ms, at_ms + data[1]) if data[0] != "speed" else awake_ms
            data = struct.pack("<BI8xB2xI15x", 19, 77, speed, 0x20 * (at_ms < awake_ms))
        yield at_ms, side, data


@pytest.mark.parametrize("name", ["honest", "cheats"])
def test_the_sample_traces_get_their_verdicts_as_captures_too(samples, tmp_path, name):
    game_map, by_player = load_map(samples / "client/maps/metin2_map_a1"), {}
    with (samples / f"traces/{name}.csv").open() as file:
        for row in csv.DictReader(file):
            by_player.setdefault(row["player"], []).append(row)
    segments = []
    for port, rows in enumerate(by_player.values(), 40_000):
        segments += tcp_of(list(sample_log(rows, game_map.base_cm)), port)
    capture = read_capture(write_capture(tmp_path / "play.pcap", segments), game_map)
    reports = check_trace(capture.rows, game_map)
    assert reports.keys() == json.loads((samples / "traces/expected.json").read_text())[name].keys()
    for player, report in reports.items():
        assert report.violations > 0 if name == "cheats" else report.corrections == 0, player


def test_a_fresh_start_forgets_what_the_player_had(walled, tmp_path, stage):
    path = write_capture(tmp_path / "play.pcap", tcp_of(honest(stage).line.log))
    join = read_capture(path, walled).rows[0]
    asleep = TraceRow(join.arrival_ms, "ann", "gate", gate=Gate.SLEEP, value=60_000)
    again = dataclasses.replace(join, arrival_ms=join.arrival_ms + 1_000)
    step = TraceRow(join.arrival_ms + 5_000, "ann", "wait", join.x + 400, join.y)
    assert check_trace([join, asleep, again, step], walled)["ann"].corrections == 0
