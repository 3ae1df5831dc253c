"""The server's settings. Those that bear on the simulation's results are in ``Rules``."""

import msgspec

from ..errors import InputError
from ..sim.rules import check_range

PLAYER_MODELS = ("classic", "platformer", "choice")


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Validated once, at construction."""

    view_cm: int = 5_500
    """A client is told of the actors within this distance."""
    players_max: int = 16_000
    """Per zone. Further joins are refused as ``full``."""
    timeout_ms: int = 45_000
    """A client that sends nothing for this long is dropped as ``timeout``."""
    handshake_ms: int = 10_000
    """A connection that has not said hello after this long is dropped as ``timeout``."""
    unsent_bytes_max: int = 1 << 19
    """A client that has this much unread is dropped as ``slow_reader``."""
    flood_bytes_per_s: int = 8_192
    """A client that sends more, after a burst of eight seconds' worth, is dropped as ``flood``."""
    batch_ticks_max: int = 5
    """Under overload, a client's updates wait this many ticks at most. 1 always sends at once."""
    kick_score: float = 0
    """Each violation adds 1 to a decaying score; at this score the player is kicked. 0 is never."""
    score_half_life_s: float = 60
    """The time in which a player's score falls by half."""
    player_model: str = "classic"
    """How players move on joining, if their clients can: classic, platformer, or their choice."""
    choose_zone: bool = True
    """Whether a new character may start in the zone that its client names, if not the first."""

    def __post_init__(self) -> None:
        if self.player_model not in PLAYER_MODELS:
            known = ", ".join(PLAYER_MODELS)
            raise InputError(f"player_model is {self.player_model!r}, but must be one of {known}")
        check_range("view_cm", self.view_cm, 100, 100_000)
        check_range("players_max", self.players_max, 1, 100_000)
        check_range("timeout_ms", self.timeout_ms, 100, 3_600_000)
        check_range("handshake_ms", self.handshake_ms, 100, 3_600_000)
        check_range("unsent_bytes_max", self.unsent_bytes_max, 1 << 12, 1 << 30)
        check_range("flood_bytes_per_s", self.flood_bytes_per_s, 1_024, 1 << 20)
        check_range("batch_ticks_max", self.batch_ticks_max, 1, 5)
        check_range("kick_score", self.kick_score, 0, 1e6)
        check_range("score_half_life_s", self.score_half_life_s, 0.1, 1e6)
