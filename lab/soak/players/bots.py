"""Players on the rig: ``Bot`` is any, and ``ModelBot`` drives a model client."""

import abc
import enum
import math
from dataclasses import dataclass, field

from ....protocol import FrameSplitter, decode_server, encode, messages
from ....protocol.native.framing import SERVER_FRAME_BYTES_MAX
from ....sim import ActorView, Refused
from ..network import Route
from ..places import Point
from ..rig import Rig, Script, Socket
from .model_client.frames import Order, obey, play, take_change
from .model_client.state import STONES_MAX, Habit

_PING_EVERY_MS = 10_000
_WINDOW_SHAPES = (4 / 3, 5 / 4, 16 / 10, 16 / 9)


class Manner(enum.Enum):
    """How a client answers a change."""

    ACKS = "acks"
    OBEYS = "obeys"
    """It goes where it is told and cannot say so, as on the classic wire."""
    SILENT = "silent"
    """A gate stops it wherever it hears of it, as in a trace."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What kind of model client a player has, and how it is connected."""

    habit: Habit = Habit.SCRIPTED
    manner: Manner = Manner.ACKS
    exact: bool = False
    stops_at_300: bool = False
    pushes_on: bool = False
    slides: bool = False
    """With ``Manner.OBEYS``, this is the stock client: it slides to a stop or a push."""
    route: Route = field(default_factory=Route)
    clock_rate: float = 1.0
    clock_offset_ms: int = 0


class Bot(abc.ABC):
    """A player with a client of any kind, which faults and game logic can be aimed at."""

    socket: Socket

    def __init__(self, rig: Rig, name: str, route: Route) -> None:
        self.rig, self.name, self.route = rig, name, route

    @property
    @abc.abstractmethod
    def position(self) -> tuple[float, float]:
        """Where its client has it."""

    @property
    @abc.abstractmethod
    def playing(self) -> bool:
        """Whether its client believes itself to be in the world."""

    @abc.abstractmethod
    def connect(self, place: Point | None = None) -> None:
        """Log in on a new socket, leaving any old one as it is."""

    @abc.abstractmethod
    def freeze(self, duration_ms: int, *, loses_time: bool) -> None:
        """Hang the client. Its clock may stand still meanwhile."""

    @abc.abstractmethod
    def run(self, heading_degrees: float) -> None:
        """Set off along a heading, where 0 is +y and 90 is +x."""

    @abc.abstractmethod
    def rest(self) -> None:
        """Stop for good, and say where."""

    def mount(self, *, mounted: bool, walking: bool) -> None:  # noqa: B027
        """Show the client a mount or walk mode, if it cares about more than the speed."""

    def learn_of_stone(self, stone: int) -> None:  # noqa: B027
        """The server has just announced a row of ``Stones``. Most clients read it in a View."""

    @property
    def slips(self) -> int:
        """How often its client has passed between two blocked cells that touch at a corner."""
        return 0

    @property
    def actor(self) -> int:
        """Its actor's id, or 0, which names nobody, while it is not in the world."""
        player = self.rig.server.players.get(self.name)
        return player.actor if player is not None and player.link is not None else 0

    @property
    def on_server(self) -> ActorView:
        return self.rig.world.actor(self.actor)

    @property
    def corrections(self) -> int:
        return self.rig.monitor.corrections[self.name]

    @property
    def violations(self) -> int:
        return self.rig.monitor.violations[self.name]

    @property
    def refusals(self) -> list[Refused]:
        return [refusal for _, refusal in self.rig.monitor.refusals.get(self.name, ())]

    @property
    def gain_cm(self) -> float:
        return self.rig.monitor.gain_cm(self.name)

    @property
    def disagreement_cm(self) -> float:
        """How far its client's position is from the server's."""
        shown = self.on_server
        return math.dist(self.position, (shown.x + 0.5, shown.y + 0.5))

    def stall(self, duration_ms: int, *, up: bool = True, down: bool = True) -> None:
        """Hold its bytes, and then release them in one burst."""
        for held, stream in ((up, self.socket.up), (down, self.socket.down)):
            if held:
                stream.held_until_ms = self.rig.now_ms + duration_ms

    def hang_up(self) -> None:
        self.socket.up.close(self.rig.now_ms)


class ModelBot(Bot):
    """A floating-point classic client that shares no movement code with the server."""

    def __init__(self, rig: Rig, name: str, place: Point, profile: Profile | None = None) -> None:
        self.profile = profile = profile or Profile()
        super().__init__(rig, name, profile.route)
        self.row = len(rig.senders)
        rig.senders.append(self)
        self.farewell = ""
        """Why the server last dropped it."""
        self.set(
            habit=profile.habit,
            acks=profile.manner == Manner.ACKS,
            acks_at_once=rig.dice.random() < 0.7,
            takes_stops=profile.manner != Manner.SILENT,
            slides=profile.slides,
            exact=profile.exact,
            stops_at_300=profile.stops_at_300,
            pushes_on=profile.pushes_on,
            radius_cm=rig.dice.uniform(20, 45),
            diagonal=math.atan(rig.dice.choice(_WINDOW_SHAPES)),
            clock_rate=profile.clock_rate,
            frame_at_ms=rig.now_ms + rig.dice.uniform(0, 16),
            dice=rig.dice.getrandbits(32),
        )
        self.set_clock(profile.clock_offset_ms)
        self.connect(place)
        rig.start(self._keep_alive(), rig.dice.uniform(1_000, _PING_EVERY_MS))

    def set(self, **columns: float) -> None:
        """Write to its row of ``Clients``."""
        for name, value in columns.items():
            getattr(self.rig.crowd.clients, name)[self.row] = value

    def get(self, column: str) -> float:
        return float(getattr(self.rig.crowd.clients, column)[self.row])

    @property
    def position(self) -> tuple[float, float]:
        return self.get("x"), self.get("y")

    @property
    def playing(self) -> bool:
        return bool(self.get("playing"))

    @property
    def slips(self) -> int:
        return int(self.get("slips"))

    def set_clock(self, offset_ms: int) -> None:
        """Set its stamps to the server's clock plus an error, as a handshake does."""
        self.set(stamp_offset_ms=int(self.get("frame_at_ms") - self.get("game_ms")) + offset_ms)

    def connect(self, place: Point | None = None) -> None:
        splitter = FrameSplitter(SERVER_FRAME_BYTES_MAX)

        def receive(data: bytes) -> None:
            if self.socket is socket:
                for frame in splitter.feed(data):
                    self._take(decode_server(frame))

        self.rig.collect()
        self.set(playing=0)
        socket = self.socket = Socket(self.rig, self.route, receive)
        socket.carries_views, socket.takes_stops = False, self.profile.manner != Manner.SILENT
        offers = [messages.OFFER_ACKS] * (self.profile.manner == Manner.ACKS)
        offers += [messages.OFFER_EXACT] * self.profile.exact
        self.send(messages.Hello(messages.PROTOCOL_VERSION, offers))
        self._place = place

    def _take(self, message: messages.Message | None) -> None:
        rig = self.rig
        match message:
            case messages.Change(number, cause, x, y, speed_sub_s, gates):
                play(rig.crowd, self.row, self.row + 1, rig.down.now_ms)
                take_change(rig.crowd, self.row, number, cause, (x, y), (speed_sub_s, gates))
            case messages.Welcome():
                self.send(messages.Join(self.name, "", self._place))
            case messages.GameMessage("leap", distance_cm):
                self.leap(distance_cm)
            case messages.Bye(reason):
                self.farewell = reason
                self.set(playing=0)

    def send_at(self, sent_ms: int, data: bytes) -> None:
        self.socket.up.write(sent_ms, data)

    def send(self, message: messages.Message) -> None:
        self.rig.collect()
        self.send_at(self.rig.now_ms, encode(message))

    def _keep_alive(self) -> Script:
        while True:
            self.send(messages.Ping(0))
            yield _PING_EVERY_MS

    def freeze(self, duration_ms: int, *, loses_time: bool) -> None:
        self.set(frame_at_ms=self.get("frame_at_ms") + duration_ms)
        self.set(game_ms=self.get("game_ms") + (0 if loses_time else duration_ms))

    def mount(self, *, mounted: bool, walking: bool) -> None:
        self.set(mounted=mounted, walks=walking)

    def learn_of_stone(self, stone: int) -> None:
        sent_ms = max(self.rig.now_ms, self.socket.down.held_until_ms)
        due_ms = sent_ms + self.route.down_ms + self.route.jitter_ms
        self.rig.crowd.clients.stone_known_at_ms[self.row * STONES_MAX + stone] = due_ms

    def _order(self, order: Order, first: float = 0, second: float = 0) -> None:
        obey(self.rig.crowd, self.row, order.value, float(first), float(second))

    def click(self, x: float, y: float) -> None:
        self._order(Order.CLICK, x, y)

    def run(self, heading_degrees: float) -> None:
        self._order(Order.PRESS, math.radians(heading_degrees))

    def let_go(self) -> None:
        self._order(Order.LET_GO)

    def strike(self, lock_ms: int, lunge_cm: float) -> None:
        self._order(Order.STRIKE, lock_ms, lunge_cm)

    def leap(self, distance_cm: float) -> None:
        """Cover a distance along its heading in one frame, if the way is free, and send WAIT."""
        self._order(Order.LEAP, distance_cm)

    def shuttle(self, near: Point, far: Point) -> None:
        self.set(habit=Habit.SHUTTLE, near_x=near[0], near_y=near[1], far_x=far[0], far_y=far[1])

    def rest(self) -> None:
        self.set(habit=Habit.SCRIPTED, lunge_left_cm=0)
        self.let_go()
        self.leap(0)
