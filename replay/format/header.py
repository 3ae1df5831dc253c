"""A recording's header: all that a replay needs besides the records, and how to get it back."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ... import __version__
from ...errors import InputError
from ...kernel.cache import cache_folder
from ...maps import GameMap, load_map
from ...maps.demo import generated_world_named
from ...sim import Rules

FORMAT_VERSION = 2
"""Format 1 has no sleeps, and the game's state where format 2 has saved parts by name."""
READABLE_FORMATS = range(1, FORMAT_VERSION + 1)


class MapOrigin(msgspec.Struct, frozen=True, kw_only=True):
    """Which map was played on, and where its files lay."""

    name: str
    digest: str
    demo: bool = False
    """Whether it is a generated world from the cache, which its name is enough to make again."""
    client: str | None = None
    server: str | None = None
    assets: tuple[str, ...] = ()

    @classmethod
    def of(cls, game_map: GameMap) -> "MapOrigin":
        client, server = game_map.client_folder, game_map.server_folder
        if client and client.resolve().is_relative_to((cache_folder() / "worlds").resolve()):
            return cls(name=game_map.name, digest=game_map.digest, demo=True)
        return cls(
            name=_text(game_map.name),
            digest=game_map.digest,
            client=_text(client.absolute()) if client else None,
            server=_text(server.absolute()) if server else None,
            assets=tuple(_text(folder.absolute()) for folder in game_map.asset_folders),
        )

    def find(self, folder: Path | None = None, assets: Sequence[Path] = ()) -> GameMap:
        """The map in ``folder``, or else where it was. It may differ: see ``check``."""
        server = self.server if self.client else None
        if folder is not None:
            game_map = load_map(folder, assets=assets)
            if game_map.digest != self.digest and (server or self.assets):
                # It may have been served with asset trees or a server folder that were not given.
                with contextlib.suppress(InputError, OSError):
                    game_map = load_map(folder, assets=assets or self.assets, server=server)
            return game_map
        if self.demo:
            return load_map(generated_world_named(self.name))
        former = self.client or self.server
        if former is None or not Path(former).is_dir():
            where = f"is no longer at {former}" if former else "was not loaded from a folder"
            raise InputError(f"the recorded map, {self.name}, {where}; give its folder with --map")
        return load_map(former, assets=assets or self.assets, server=server)

    def check(self, game_map: GameMap) -> None:
        """Raise InputError, naming both, unless this is the map that was recorded on."""
        if game_map.digest != self.digest:
            raise InputError(
                f"the recorded map, {self.name}, has digest {self.digest}, but the map"
                f" {game_map.name} has digest {game_map.digest};"
                " give the same files with --map and --assets"
            )


def _text(name: str | Path) -> str:
    """A file name that JSON can hold, even if it is not UTF-8."""
    return str(name).encode(errors="replace").decode()


class Header(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    truestep: str = __version__
    """The release that wrote the file."""
    zone: str
    part: int = 0
    """How many files of the same run come before this one."""
    rules: dict[str, Any]
    map: MapOrigin

    @classmethod
    def describe(cls, zone: str, rules: Rules, game_map: GameMap) -> "Header":
        return cls(zone=zone, rules=msgspec.to_builtins(rules), map=MapOrigin.of(game_map))


def parse_rules(settings: dict[str, Any]) -> Rules:
    """Rules from plain values. Raises InputError, naming the version or setting at fault."""
    version = settings.get("version")
    if isinstance(version, int):
        Rules(version=version)  # a later version has settings unknown here: blame the version
    try:
        return msgspec.convert(settings, Rules, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"the rules cannot be used: {error}") from None


def dotted(settings: dict[str, Any]) -> dict[str, Any]:
    """Settings with each group spelled out, as in ``platformer.jump_cm_s``."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        inner = value if isinstance(value, dict) else {"": value}
        flat |= {f"{name}.{key}" if key else name: item for key, item in inner.items()}
    return flat
