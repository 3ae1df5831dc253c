"""A playtest's arguments as a node's settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from ..errors import InputError
from ..lab.sandbox import sandboxed
from ..node import Config, load_config
from ..node.config import ZoneConfig

Zones = Sequence[str] | Mapping[str, str | Path | None]


def config_of(
    settings: str | Path | None,
    zones: Zones | None,
    flags: Mapping[str, object] | None,
) -> Config:
    """The environment is not read, and the file's recordings and data folder are never touched."""
    flags = {**({} if settings else {"zones.monsters": False}), **(flags or {})}
    try:
        config = sandboxed(load_config(settings, flags, environment={}))
    except KeyError as error:
        raise InputError(f"flags has {error}, which is not a key of the settings") from None
    if zones is None:
        return config
    zones = [zones] if isinstance(zones, str) else zones
    return msgspec.structs.replace(config, zones=_zones_of(zones))


def _zones_of(zones: Zones) -> tuple[ZoneConfig, ...]:
    maps = zones if isinstance(zones, Mapping) else dict.fromkeys(zones)
    return tuple(
        ZoneConfig(name=name, map=None if folder is None else str(folder), monsters=False)
        for name, folder in maps.items()
    )
