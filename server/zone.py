"""A zone: one world, its players, and the order of things in its tick. No I/O.

    game messages, plug-ins -> server commands, clients' packets -> step -> plug-ins -> views

Server commands go ahead of the packets, so a gate holds from its first tick.

A zone sleeps through any tick in which nothing could happen: its world is still, no command waits,
and no plug-in needs the tick. Its clock goes on, so whoever looks finds it up to date.
"""

import collections
import itertools
import logging
import math
from collections.abc import Callable
from typing import TypeVar

import msgspec
import numpy as np

from ..kernel import I64
from ..maps import GameMap
from ..replay.format.logins import PLAYERS_PART
from ..sim import Changed, Commands, Event, Fought, Refused, Removed, Rules, Tick, Trait, World
from ..sim.codes import CommandKind, EventKind
from ..sim.events import rows_of_kinds
from ..sim.platformer.views import has_body
from ..sim.sleep import Clock, is_still
from .intake import Intake
from .logs import log, logger
from .loop.overload import Level
from .native.streaming import ChunkLibrary, Streamer
from .players import JoinReason, LeaveReason, Link, Player
from .plugin import Plugin, idle_ticks_of
from .policy import LOG_LINES_PER_TICK, Scores, log_refusal, score_refusal
from .replication.board import Board
from .replication.interest import Interest
from .residents import save_residents
from .settings import Settings
from .storage.characters import Character, read_character, spawn_character

LEAVERS_PER_TICK = 256
"""When more leave at once, the rest stay in the world for a few ticks more."""
REMOVED_BY_GAME = "the game removed this player"
_HANDLED_EVENTS = (EventKind.CHANGED, EventKind.REFUSED, EventKind.REMOVED, EventKind.FOUGHT)

OnePlugin = TypeVar("OnePlugin", bound=Plugin)


class Zone:
    """Made by ``Server.add_zone``."""

    def __init__(
        self, name: str, world: World, settings: Settings, chunks: ChunkLibrary, scores: Scores
    ) -> None:
        assert isinstance(world.ground, GameMap)
        self.name = name
        self.world = world
        self.map: GameMap = world.ground
        self.rules: Rules = world.rules
        self.settings = settings
        self.scores = scores
        """Shared by all of the server's zones."""
        self.commands = Commands(world.now_ms)
        """The server's and the game's commands for the next tick."""
        self.intake = Intake()
        """The clients' commands for the next tick."""
        self.players: dict[int, Player] = {}
        """By actor id."""
        self.plugins: list[Plugin] = []
        self.interest = Interest(world, settings.view_cm, settings.players_max)
        self.board = Board(world, self.interest, settings.unsent_bytes_max)
        """Where its game posts properties and broadcasts."""
        self.streamer = Streamer(world, chunks, settings.view_cm)
        self.offset_ms = 0
        """The zone's clock less the server's, which is not zero for a world that was restored."""
        self.counts: collections.Counter[str] = collections.Counter()
        """Running totals: ``packets``, and each reason for refusal."""
        self.game_part: Callable[[Player], bytes] | None = None
        """Gives ``Character.game``. For a leaver it is called after that tick's ``after_tick``."""
        self.saved_parts: dict[str, Callable[[], bytes | None]] = {
            PLAYERS_PART: lambda: save_residents(self.players.values(), world)
        }
        """By name, all that belongs with a snapshot of the world. Call them between ticks."""
        self.fingerprints: dict[str, Callable[[], object] | None] = {PLAYERS_PART: None}
        """What to watch while it sleeps, in place of a saved part. None: only ticks change it."""
        self.slept_since_saved = 0
        """For a restored world: the ticks that it slept after its saved parts were taken."""
        self.asleep = False
        """Whether it slept through the latest tick."""
        self._quiet = False
        """Whether its latest step had no player, command or event."""
        self._clock = Clock(world)
        self._idle_left: float = 0
        """How many more ticks its plug-ins have said they can miss."""
        self._plugins_asked = self._steps = self._revision = 0
        self._revised_for: list[object] = []
        self._arriving: list[Player] = []
        self._gone: dict[Player, str] = {}
        """Those who have no actor after this tick's step, and what to tell any client of theirs."""
        self._leaving: dict[int, Player] = {}
        self._messages: list[tuple[Player, str, object]] = []
        self._logged_refusals = 0

    def add_plugin(self, plugin: Plugin) -> None:
        """Call a plug-in's hooks from now on, beginning with ``attached``."""
        self.plugins.append(plugin)
        self.wake()
        plugin.attached(self)

    def plugin_of(self, kind: type[OnePlugin], make: Callable[[], OnePlugin]) -> OnePlugin:
        """The zone's plug-in of a kind, which is made and added when it is first needed."""
        for plugin in self.plugins:
            if isinstance(plugin, kind):
                return plugin
        self.add_plugin(made := make())
        return made

    def admit(self, link: Link, character: Character, because: JoinReason = "login") -> Player:
        """Bring a character in. The caller has checked that there is room."""
        place = character.place
        if place is None or self.map.nearest_free(*place) is None:
            character = character.moved(self.name, self.map.spawn_cm)
        player = Player(character.name, self.world.new_id(), self, None, character, because)
        spawn_character(self.commands, player.actor, character, link.traits, self.world)
        if because == "warp" and not link.traits & Trait.ACKS:
            # Packets from the last zone are in flight, and nothing in them says that they are old.
            self.commands.resync(player.actor)
        self.players[player.actor] = player
        self._arriving.append(player)
        self._connect(player, link)
        return player

    def resume(self, player: Player, link: Link) -> None:
        """Give a player that has no connection, and whose actor is still here, a new one."""
        self._leaving.pop(player.actor, None)
        player.on_removed = player.leave_reason = None
        self.commands.resume(player.actor, link.traits)
        self._connect(player, link)

    def hand_over(self, player: Player, link: Link) -> None:
        """Put another link in the place of a player's own. The world hears nothing of it."""
        self._disconnect(player)
        self._connect(player, link)

    def _connect(self, player: Player, link: Link) -> None:
        player.link = link
        link.entered(player)

    def release(
        self, player: Player, reason: LeaveReason, on_removed: Callable[[Character], None]
    ) -> None:
        """Take a player's connection away. Its last packets are judged before its actor goes."""
        self._disconnect(player)
        player.leave_reason = player.leave_reason or reason
        player.on_removed, player.leave_tick = on_removed, self.world.tick + 1
        state = self.world.state
        if has_body(state, player.actor) and not state.limits.differences.one_account:
            # Its inputs may be ahead of the clock, and under these rules no record says so.
            player.leave_tick += self.rules.ticks(self.rules.platformer.lead_ms)
        self._leaving[player.actor] = player

    def adopt(self, player: Player, on_removed: Callable[[Character], None]) -> None:
        """Take on a player of a restored world. It has no connection, and goes in the next tick."""
        self.players[player.actor] = self._leaving[player.actor] = player
        player.leave_reason, player.on_removed = "recovery", on_removed

    def character_of(self, player: Player) -> Character:
        """A player's whole record, between ticks or once its actor has been removed."""
        character = player.character
        if player.actor in self.world:
            character = read_character(self.world, player.actor, character)
        if self.game_part is None:
            return character
        try:
            return msgspec.structs.replace(character, game=self.game_part(player))
        except Exception:
            logger.exception("the game's part of %s is kept as it was on entering", player.name)
            return character

    def _disconnect(self, player: Player) -> None:
        self.interest.unwatch(player.actor)
        self.board.unwatch(player.actor)
        self.streamer.unsubscribe(player.actor)
        link, player.link = player.link, None
        if link is not None:
            link.left()

    def receive_message(self, player: Player, name: str, value: object) -> None:
        """Queue a client's game message for the plug-ins. Its flood limit bounds the queue."""
        self._messages.append((player, name, value))

    def wake(self) -> None:
        """Take the next tick, whether or not there is anything to do in it."""
        self._quiet = False

    def try_to_sleep(self, server_ms: int) -> bool:
        """Sleep through the coming tick, if nothing would happen in it. If not, call ``tick``."""
        if not self._quiet or self.players or len(self.commands):
            return False
        if self._idle_left < 1 or len(self.plugins) != self._plugins_asked:
            self._idle_left, self._plugins_asked = self._idle_ticks(), len(self.plugins)
            if self._idle_left < 1:
                return False
        if not self.asleep and (self.interest.has_viewers or not is_still(self.world)):
            return False
        now_ms = self.commands.arrival_ms = server_ms + self.offset_ms
        self._clock.sleep(1, int(now_ms))
        self._idle_left -= 1
        self.asleep = True
        return True

    def _idle_ticks(self) -> float:
        try:
            return min((idle_ticks_of(each, self) for each in self.plugins), default=math.inf)
        except Exception:
            logger.exception("a plug-in's idle_ticks failed in zone %s", self.name)
            return 0

    @property
    def is_waiting(self) -> bool:
        """Whether, asleep, it has a timer or the like that its clock matters to."""
        return self._idle_left < math.inf

    def sleep_revision(self) -> int | None:
        """A number that stays the same while only the clock needs saving. None if it is awake."""
        if not self.asleep or self.players or len(self.commands):
            return None
        watched = self.saved_parts | self.fingerprints
        try:
            present = [self._steps, *[take() for take in watched.values() if take]]
        except Exception:  # saving it will say why
            return None
        if present != self._revised_for:
            self._revised_for, self._revision = present, self._revision + 1
        return self._revision

    def tick(self, server_ms: int) -> Tick:
        now_ms = self.commands.arrival_ms = server_ms + self.offset_ms
        if self._messages:
            self._pass_on_messages()
        self._call_plugins("before_tick", self)
        self.asleep, self._idle_left, self._steps = False, 0, self._steps + 1
        tick = self.world.step(self._gather_commands(), now_ms)
        self._quiet = not (self.players or len(tick.commands) or len(tick.event_rows))
        self._logged_refusals = 0
        if self._arriving:
            self._announce_arrivals()
        for event in tick.events_of(*_HANDLED_EVENTS):
            self._handle(event)
        for player in self._gone:  # so that every player whom a plug-in finds has an actor
            del self.players[player.actor]
        self._call_plugins("after_tick", self, tick)
        if self._gone:
            self._forget_gone()
        return tick

    def send(self) -> None:
        """Tell clients what the latest tick brought."""
        self.streamer.send()
        self.board.send_with_views()

    def shed(self, level: Level) -> None:
        """Send no more than a level of overload allows."""
        self.streamer.parts_per_tick = level.chunk_parts
        self.interest.batch(level.batch_ticks, level.near_cm)

    def _pass_on_messages(self) -> None:
        messages, self._messages = self._messages, []
        for message in messages:
            self._call_plugins("message", *message)

    def _gather_commands(self) -> I64:
        packets, malformed = self.intake.take(self.offset_ms)
        for actor, fault in malformed.items():
            if (player := self.players.get(actor)) and player.link:
                player.link.drop("malformed", fault)
        if self._leaving:
            self._remove_leavers()
        self.counts["packets"] += len(packets)
        if not len(self.commands):
            return packets
        return np.concatenate([self.commands.take(), packets])

    def _remove_leavers(self) -> None:
        for _, actor, *_ in rows_of_kinds(self.commands.rows(), 1 << CommandKind.REMOVE):
            if (player := self._leaving.get(actor)) and player.leave_reason == "warp":
                player.leave_reason = "kicked"  # the game's removal ends the warp too
        waiting = set(self.world.waiting[:, 1].tolist())  # their last packets have yet to be judged
        for player in itertools.islice(self._leaving.values(), LEAVERS_PER_TICK):
            if player.leave_tick <= self.world.tick and player.actor not in waiting:
                self.commands.remove(player.actor)

    def _announce_arrivals(self) -> None:
        arriving, self._arriving = self._arriving, []
        for player in arriving:
            if player.actor in self.world:
                log(logging.DEBUG, "joined", zone=self.name, player=player.name)
                self._call_plugins("joined", player)
            else:
                self._gone[player] = "the zone has no open ground to spawn on"

    def _handle(self, event: Event) -> None:
        if isinstance(event, Fought):
            self.interest.note_fight(event)
        player = self.players.get(event.actor)
        if player is None:
            return
        if isinstance(event, Changed) and player.link:
            player.link.changed(event)
        elif isinstance(event, Refused):
            self._handle_refusal(player, event)
        elif isinstance(event, Removed):
            self._handle_removal(player)

    def _handle_removal(self, player: Player) -> None:
        player.leave_reason = player.leave_reason or "kicked"
        if player not in self._gone:  # or else it was removed as it arrived, and never joined
            player.character = read_character(self.world, player.actor, player.character)
            self._call_plugins("left", player)
        self._gone[player] = REMOVED_BY_GAME

    def _handle_refusal(self, player: Player, refusal: Refused) -> None:
        self.counts[refusal.reason.name.lower()] += 1
        score_refusal(player, refusal, self.settings)
        self._logged_refusals += 1
        if self._logged_refusals <= LOG_LINES_PER_TICK:
            log_refusal(player, refusal)

    def _forget_gone(self) -> None:
        gone, self._gone = self._gone, {}
        for player, detail in gone.items():
            self._forget(player, detail)

    def _forget(self, player: Player, detail: str) -> None:
        if player.link is not None:
            player.link.drop("removed", detail)
        self._disconnect(player)
        character = self.character_of(player)
        self._leaving.pop(player.actor, None)
        if player.on_removed is not None:
            player.on_removed(character)

    def _call_plugins(self, hook: str, *arguments: object) -> None:
        for plugin in self.plugins:
            try:
                getattr(plugin, hook)(*arguments)
            except Exception:
                logger.exception("%s.%s failed in zone %s", type(plugin).__name__, hook, self.name)

    def close(self) -> None:
        self._call_plugins("closed", self)
