"""What the replay tools find, in words. Text from a file is printed with its controls escaped."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from ...kernel.intmath import SUB
from ...replay import Verification
from ...replay.format.blocks import Note
from ...replay.format.header import dotted
from ...replay.tools.comparing import Comparison, Rejudgement
from ...replay.tools.explaining import Explanation, Incident
from ...replay.tools.info import Summary
from ...replay.tools.links import LoggedCommand, Stall
from ...replay.tools.pull_backs import PullBack
from ...replay.tools.spans import format_time
from ...replay.verification import StateDifference
from ...sim import Button, Func, Gate, Rules
from ...sim.codes import ABSENT

_LINES_MAX = 20
_FUNCS = {int(func): func.name.lower() for func in Func}
_GATES = {int(gate): gate.name.lower() for gate in Gate}


def _say(line: str = "") -> None:
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line))


def _say_columns(rows: Iterable[Iterable[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        _say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


def _who(actor: int | None, name: str) -> str:
    return "the world" if actor is None else f"{name} (#{actor})" if name else f"#{actor}"


def _counts(counts: Mapping[str, int]) -> str:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    return ", ".join(f"{count:,} {name}" for name, count in ranked) or "none"


def _pairs(values: object) -> str:
    if not isinstance(values, dict):
        return str(values)
    return " ".join(f"{name}={value}" for name, value in values.items() if value not in (None, []))


def _rules(rules: object) -> str:
    """The plain settings, and those of a group's that are not at their defaults."""
    if not isinstance(rules, dict):
        return str(rules)
    usual = dotted(msgspec.json.decode(msgspec.json.encode(Rules())))
    return _pairs({n: v for n, v in dotted(rules).items() if "." not in n or v != usual.get(n)})


def print_summary(summary: Summary) -> None:
    header = summary.header
    ending = "cut short, or still being written" if summary.truncated else "closed"
    rows = [
        ("written by", f"Truestep {header.get('truestep')}, format {summary.format_version}"),
        ("zone", f"{header.get('zone')}, part {header.get('part')}"),
        ("map", _pairs(header.get("map")) + (" (embedded)" if summary.embeds_map else "")),
        ("rules", _rules(header.get("rules"))),
        ("ticks", f"{summary.ticks:,}, after tick {summary.first_tick} up to {summary.last_tick}"),
        ("slept", f"{summary.slept_ticks:,} of those ticks"),
        ("time", f"{summary.started} to {summary.ended}"),
        ("size", f"{summary.bytes:,} bytes, {summary.snapshots:,} snapshots; {ending}"),
        ("commands", _counts(summary.commands)),
        ("verdicts", _counts(summary.verdicts)),
        ("notes", _counts(summary.notes)),
        *(("gap", f"ticks {first} to {last} are missing") for first, last in summary.gaps),
        *(("damage", damage) for damage in summary.damage),
        *([("unusable", summary.unusable)] if summary.unusable else []),
    ]
    _say(summary.file)
    _say_columns(rows)


def _print_state(state: StateDifference, a: str, b: str) -> None:
    count = "1 field differs" if state.count == 1 else f"{state.count:,} fields differ"
    _say(f"At tick {state.tick}, {count}:")
    shown = state.fields[:_LINES_MAX]
    rows = [(_who(one.actor, one.name), one.field, one.a, one.b) for one in shown]
    _say_columns([("actor", "field", a, b), *rows])
    if state.count > len(shown):
        _say(f"  and {state.count - len(shown):,} more")


def headline(result: Verification) -> str:
    tick = result.first_bad_tick
    sentences = {
        None: f"ok, {result.ticks:,} ticks verified at {result.speedup:,.0f} times real time",
        "desync": f"tick {tick} does not replay as it was recorded",
        "snapshot": f"the snapshot of tick {tick} is not the state that the server had",
        "unsaved_state": f"by tick {tick}, a world restored from a snapshot has gone its own way",
        "corrupt": f"{result.damage}",
    }
    return f"{result.file}: {sentences[result.fault]}"


def print_verification(result: Verification) -> None:
    _say(headline(result))
    good = result.last_good_tick
    last_good = "It holds no good tick." if good is None else f"The last good tick is {good}."
    if result.fault == "corrupt":
        _say(f"{last_good} --from can check what follows the next snapshot.")
    elif result.truncated and result.ok:
        _say(f"The file was cut short, or is still being written. {last_good}")
    for first, last in result.gaps:
        _say(f"Ticks {first} to {last} were never written; checking went on from a snapshot.")
    for one in result.verdicts[:_LINES_MAX]:
        _say(
            f"Command {one.index}, a {one.command} for {_who(one.actor, one.name)},"
            f" was {one.recorded} and is now {one.replayed}."
        )
    if result.state and result.state.count:
        unsaved = result.fault == "unsaved_state"
        _print_state(
            result.state, *(("running", "restored") if unsaved else ("recorded", "replayed"))
        )
    elif result.fault == "desync":
        why = "The next snapshot matches again" if result.state else "No snapshot follows"
        actors = ", ".join(f"#{actor}" for actor in result.commanded[:_LINES_MAX]) or "nobody"
        _say(f"{why}, so no field can be named. That tick had commands for {actors}.")


def print_comparison(result: Comparison) -> None:
    if result.same:
        _say(f"The recordings are the same for all {result.ticks:,} ticks.")
        return
    for name, (a, b) in result.settings.items():
        _say(f"The setting {name} is {a} in A and {b} in B.")
    if result.ticks_a != result.ticks_b:
        _say("A holds ticks {} to {}, and B {} to {}.".format(*result.ticks_a, *result.ticks_b))
    if result.missing_ticks:
        _say(f"{result.missing_ticks:,} ticks cannot be compared, since a file has lost them.")
    if one := result.command:
        where = (
            "" if one.index is None else f", command {one.index} for {_who(one.actor, one.name)}"
        )
        _say(f"The inputs first differ at tick {one.tick}{where}, in {one.field}:")
        _say_columns([("A", _pairs(one.a)), ("B", _pairs(one.b))])
    if result.state_tick is None:
        _say(f"The states are the same for the {result.ticks:,} ticks compared.")
        return
    cause = "" if result.command else ", although the inputs do not"
    _say(f"The states first differ at tick {result.state_tick}{cause}.")
    if result.state:
        _print_state(result.state, "A", "B")


def print_rejudgement(result: Rejudgement) -> None:
    if not result.players:
        _say(f"In {result.ticks:,} ticks, nobody's packets are refused differently.")
        return
    _say(f"In {result.ticks:,} ticks, the first packet of each player that is judged differently:")
    rows = [
        (
            *(name, one.tick, format_time(one.utc_ms)[:19], one.recorded, one.replayed),
            f"{result.recorded_refusals[name]} -> {result.replayed_refusals[name]}",
            one.explanation,
        )
        for name, one in result.players.items()
    ]
    _say_columns([("player", "tick", "time", "was", "would be", "refusals", "why"), *rows])
    _say("The counts are a guide only: a client that is told otherwise goes on to send otherwise.")


def _words(command: LoggedCommand) -> str:
    values = dict(command.arguments)
    if "gate" in values:
        values["gate"] = _GATES.get(values["gate"], values["gate"])
    if command.command == "input":
        feet = ", ".join(f"{values[f'{axis}_sub'] / SUB:.1f}" for axis in "xyz")
        jump = ", jump" if values["flags"] & Button.JUMP else ""
        return "stick {stick_x}, {stick_y}{} to {}; beat {beat}; ack {ack}".format(
            jump, feet, **values
        )
    if command.command != "packet":
        return f"{command.command} {_pairs(values)}"
    words = "{} {x}, {y}".format(_FUNCS.get(values["func"], f"func {values['func']}"), **values)
    if values["exact_x"] != ABSENT:
        words += " from {exact_x}, {exact_y}".format(**values)
    ack = "" if values["ack"] == ABSENT else f"; ack {values['ack']}"
    return f"{words}; stamp {values['time_ms']}{ack}"


def _when(command: LoggedCommand) -> str:
    return f"{format_time(command.utc_ms)} in {command.zone}, tick {command.tick}"


def _seconds(ms: int) -> str:
    return f"{ms / 1000:.1f} s"


def _stall_words(stall: Stall) -> str:
    came = (
        "1 packet came," if stall.burst == 1 else f"{stall.burst} packets came at once, the first"
    )
    words = f"Nothing arrived for {_seconds(stall.silent_ms)}."
    if stall.server_ms:
        words += f" The server itself stood still for {_seconds(stall.server_ms)} of that."
    return f"{words} Then {came} {_seconds(stall.late_ms)} late."


def _command_row(command: LoggedCommand, incident: Incident) -> tuple[str, ...]:
    sent_ms = command.sent_after_ms(incident.packet, incident.tick_hz)
    return (
        ">" if command is incident.packet else " ",
        f"{command.arrival_ms - incident.packet.arrival_ms:+6} ms",
        "" if sent_ms is None else f"{sent_ms:+6} ms",
        command.verdict,
        _words(command),
    )


def _print_incident(incident: Incident) -> None:
    kind = "a violation" if incident.violation else "not held against the player"
    _say()
    _say(f"{_when(incident.packet)}: {incident.reason}, {kind}")
    if stall := incident.stall:
        ago_ms = incident.packet.arrival_ms - stall.ended_ms
        _say(f"  {_stall_words(stall)}{f' That was {_seconds(ago_ms)} before.' * (ago_ms > 100)}")
    _say(f"  The packet {incident.explanation}.")
    answer = (
        "corrected to {}, {}".format(*incident.corrected_to) if incident.corrected_to else "none"
    )
    rise_cm = incident.rise_cm or 0
    height = f"the claim is {abs(rise_cm)} cm {'above' if rise_cm > 0 else 'below'} the server's"
    late = f"{incident.lateness_ms} ms more than this client's quickest packet"
    figures = f"measured {incident.measured}, limit {incident.limit} {incident.unit}"
    _say_columns(
        [
            ("rule", f"{incident.rule}: {figures}"),
            ("claim", "{}, {}".format(*incident.claim)),
            ("server", "{}, {}; last accepted {}, {}".format(*incident.position, *incident.track)),
            *([("height", height)] if rise_cm else []),
            ("gates", ", ".join(incident.gates) or "none"),
            *(("solid", "{}, {}, radius {} cm".format(*one)) for one in incident.solids[:3]),
            ("pace", f"{incident.speed_cm_s:.0f} cm/s allowed"),
            *([("lateness", late)] if incident.packet.command == "packet" else []),
            ("answer", answer),
        ]
    )
    commands = *incident.before, incident.packet, *incident.after
    titles = "", "arrived".rjust(9), "sent".rjust(9), "", ""
    _say_columns([titles, *(_command_row(command, incident) for command in commands)])
    if not incident.in_sync:
        _say("  The replay had diverged from the server by this tick: run replay verify.")


def _print_pull_back(one: PullBack) -> None:
    _say()
    _say(f"{_when(one.action)}: pulled back by {_words(one.action).strip()}, which is no refusal")
    if one.stall:
        _say(f"  {_stall_words(one.stall)}")
    client = "was heading for" if one.is_destination else "had got to"
    put_at, point = ("{}, {}".format(*each) for each in (one.put_at, one.client))
    away = f"which is {one.distance_cm:,} cm away"
    _say(f"  The server put the player at {put_at}. Its client {client} {point}, {away}.")
    _say(f"  Packets that were under way, and were dropped: {one.dropped:,}.")


def _note_words(note: Note) -> str:
    match note.kind, note.value:
        case "desync", {"tick": tick, "server": dict(server), "client": dict(client)}:
            pairs = ((name, value, client.get(name)) for name, value in server.items())
            words = (f"{n} was {a} on the server, {b} on the client" for n, a, b in pairs if a != b)
            return f"at tick {tick}, {'; '.join(words)}"
    return json.dumps(note.value, default=repr, skipkeys=True)


def print_explanation(result: Explanation) -> None:
    _say(f"{result.player}: {result.refusal_count:,} of {result.packets:,} packets were refused.")
    happenings: list[Incident | PullBack] = [*result.refusals, *result.pull_backs]
    for one in sorted(happenings, key=lambda one: one.utc_ms):
        _print_incident(one) if isinstance(one, Incident) else _print_pull_back(one)
    if (more := result.refusal_count - len(result.refusals)) > 0:
        _say()
        _say(f"{more:,} more are not shown; use --from, --to or --limit.")
    if result.server_actions:
        _say()
        _say("The server itself stopped or moved this player, which is no violation:")
        _say_columns((_when(action), _words(action)) for action in result.server_actions)
    if result.notes:
        _say()
        _say("The server's notes:")
        _say_columns(
            (f"in {zone}, tick {note.tick}", note.kind, _note_words(note))
            for note, zone in zip(result.notes, result.note_zones, strict=True)
        )


def print_suspects(players: list[dict[str, Any]]) -> None:
    for rank, player in enumerate(players, 1):
        count = player["violations"]
        _say(f"{rank}. {player['name']}: {count:,} violation{'s' * (count != 1)}")
        for finding in player["findings"]:
            _say(f"   {finding['text']}")
            _say(f"     {finding['where']}: {finding['command']}")
        _say()
    count = len(players)
    _say(f"{count:,} suspect{'s' * (count != 1)}." if players else "Nobody is under suspicion.")
