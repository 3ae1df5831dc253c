"""The sample of bots that decode everything, and check it against what the other bots did.

Relay delay runs from a bot's sending a point that it has not named before until a watcher reads
that point, or a later one. A fault in a view counts once it has lasted from one audit to the next.
"""

from dataclasses import dataclass, field

import numpy as np

from ....protocol import Record, Seen, apply_records
from ....protocol.messages import Props, View
from ....server.replication.interest import leave_cm_of
from ..behaviours import Behaviour
from ..tally import Tally
from .driver import Share
from .swarm import Places, Swarm

AUDIT_MS = 1_000
SLACK_CM = 1_000
"""How far a view may be from the truth: about two seconds' run. Added latency widens it."""
FULL_VIEW = 1_024
"""A server tells a client of no more actors than this, so nobody is missing from such a view."""
FAULTS = ("ghosts", "missing", "misplaced")
_RUN_CM_PER_MS = 0.45

Fault = tuple[str, int]


@dataclass
class _View:
    known: dict[int, Seen] = field(default_factory=dict)
    heard: dict[int, int | None] = field(default_factory=dict)
    """For each actor, the number of the latest of its points that has been read."""
    audited_ms: int = 0
    suspected: set[Fault] = field(default_factory=set)
    counted: set[Fault] = field(default_factory=set)


class Watch:
    """It knows the truth about the bots of its own process only."""

    def __init__(self, share: Share, swarm: Swarm, tally: Tally) -> None:
        self.views: dict[int, _View] = {}
        """By watcher, while it is in the world."""
        self._share, self._swarm, self._tally = share, swarm, tally
        self._checked = {role.name: bot for bot, role in enumerate(share.roles) if not role.cheats}
        self._honest = np.array([not role.cheats for role in share.roles])
        self._timed = {
            role.name: bot
            for bot, role in enumerate(share.roles)
            if not role.cheats and role.behaviour != Behaviour.CLICK  # theirs are not relayed as is
        }
        self._actors = np.zeros(len(share.roles), np.int64)
        added_ms = share.plan.latency_ms + 2 * share.plan.jitter_ms
        self._slack_cm = SLACK_CM + 2 * added_ms * _RUN_CM_PER_MS

    def joined(self, bot: int, actor: int) -> None:
        self._actors[bot] = actor
        if self._share.roles[bot].watches:
            self.views[bot] = _View()

    def left(self, bot: int) -> None:
        self._actors[bot] = 0
        self.views.pop(bot, None)

    def see(self, watcher: int, message: View, now_ms: int) -> None:
        view, delays = self.views[watcher], self._tally.times["relay_ms"]
        for record, seen in apply_records(view.known, message.time_ms, message.records):
            if (bot := self._timed.get(seen.name)) is None or record == Record.FIGHT:
                continue
            before = view.heard.pop(seen.id, None)
            if record == Record.LEAVE:
                continue
            number = self._swarm.find_point(bot, seen.goal or (seen.x, seen.y))
            if seen.goal is None and before is not None and number is not None and number <= before:
                continue  # a wall has ended its latest move where it stood before
            view.heard[seen.id] = number
            if number is not None and before is not None and record != Record.ENTER:
                for each in range(before + 1, number + 1):
                    delays[now_ms - self._swarm.named_at_ms(bot, each)] += 1

    def see_props(self, watcher: int, message: Props) -> None:
        """Properties of an actor that is not in view count as a ghost."""
        known, own = self.views[watcher].known, (None, self._actors.item(watcher))
        strangers = [actor for actor, _ in message.rows if actor not in known and actor not in own]
        self._tally.counts["ghosts"] += len(strangers)

    def audit(self, now_ms: int) -> None:
        """Check the view that is most overdue, if any is: one at a time, so that sends go on."""
        watcher = min(self.views, key=lambda bot: self.views[bot].audited_ms, default=None)
        if watcher is None or now_ms - (view := self.views[watcher]).audited_ms < AUDIT_MS:
            return
        view.audited_ms = now_ms
        if not self._swarm.bots.active[watcher]:
            return
        places = self._swarm.places()
        faults = self._faults_among(view, places, watcher, now_ms)
        if len(view.known) < FULL_VIEW:
            near = abs(places - places[watcher]) < self._share.site.joined.view_cm - self._slack_cm
            near &= self._honest & (self._swarm.bots.active != 0)
            near[watcher] = False
            faults |= {("missing", a) for a in set(self._actors[near].tolist()) - view.known.keys()}
        lasting = faults & view.suspected
        self._tally.counts.update(kind for kind, _ in lasting - view.counted)
        view.suspected, view.counted = faults, lasting
        self._tally.counts.update(audits=1, in_view=len(view.known))

    def _faults_among(self, view: _View, places: Places, watcher: int, now_ms: int) -> set[Fault]:
        site, faults = self._share.site, set()
        here, far_cm = places.item(watcher), leave_cm_of(site.joined.view_cm) + self._slack_cm
        for actor, seen in view.known.items():
            shown = complex(*seen.position_at(now_ms + site.clock_offset_ms))
            bot = self._checked.get(seen.name)
            truth = shown if bot is None else places.item(bot)
            if abs(truth - here) > far_cm or (bot is not None and self._actors.item(bot) != actor):
                faults.add(("ghosts", actor))
            elif abs(shown - truth) > self._slack_cm:
                faults.add(("misplaced", actor))
        return faults
