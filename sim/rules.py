"""The settings that bear on the simulation's results. A recording's header holds them."""

import msgspec

from ..errors import InputError
from ..versions import RULES_VERSION as RULES_VERSION
from .codes import Func
from .platformer.settings import PlatformerRules
from .ranges import check_range as check_range


class FightMotion(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How long an attack or skill motion locks its actor, and how far it may carry it."""

    func: int
    """The packet's func: 2 to 5, or 128 plus a skill's motion."""
    lock_ms: int
    """How long the motion holds its actor."""
    displacement_cm: int
    """How far it may carry the actor without a refusal."""
    arg: int | None = None
    """For a combo, its motion's index; by default all of them."""

    def __post_init__(self) -> None:
        if not (Func.ATTACK <= self.func <= Func.EMOTION or Func.SKILL <= self.func <= 255):
            raise InputError(f"func is {self.func}, but must be from 2 to 5 or from 128 to 255")
        check_range("lock_ms", self.lock_ms, 0, 10_000)
        check_range("displacement_cm", self.displacement_cm, 0, 5_000)
        check_range("arg", self.arg or 0, 0, 255)


class Rules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Validated once, at construction."""

    version: int = RULES_VERSION
    """Which release's behaviour to have. A recording replays under its own."""
    tick_hz: int = 25
    """Ticks a second, from 5 to 200."""
    seed: int = 0
    """Of all randomness in the simulation."""
    lag_window_ms: int = 2_000
    """Delay up to this is never held against a player. The cheating allowance grows with it."""
    ack_deadline_ms: int = 1_000
    """How long a client that has not acknowledged a slow may keep its old speed."""
    enforce: bool = True
    """When false, refusals are reported but nobody is corrected: the claim is adopted."""
    fight_motions: tuple[FightMotion, ...] = ()
    """Replacements for the lenient defaults; later entries win."""
    platformer: PlatformerRules = msgspec.field(default_factory=PlatformerRules)
    """The constants of the platformer model."""

    def __post_init__(self) -> None:
        if self.version > RULES_VERSION:
            raise InputError(
                f"rules version {self.version} is newer than this Truestep's, {RULES_VERSION}"
            )
        check_range("version", self.version, 1, RULES_VERSION)
        check_range("tick_hz", self.tick_hz, 5, 200)
        check_range("seed", self.seed, 0, 2**32 - 1)
        check_range("lag_window_ms", self.lag_window_ms, 100, 10_000)
        check_range("ack_deadline_ms", self.ack_deadline_ms, 0, 10_000)

    def ticks(self, duration_ms: float) -> int:
        """The fewest whole ticks that last at least this long."""
        return int(-(-duration_ms * self.tick_hz // 1000))
