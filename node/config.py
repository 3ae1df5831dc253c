"""Every setting of a node. A struct is a section of the file, and its fields are the keys.

A check in ``__post_init__`` begins its message with the field's name, so that the error can say
which file, variable or flag gave the value.
"""

import ipaddress
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec

from ..errors import InputError
from ..maps.formats.text import check_code_page
from ..replay import RecordSettings
from ..replay.format.segments import INSTANCES_FOLDER
from ..server import Settings
from ..server.auth.guessable import check_secret
from ..server.classic import ClassicSettings
from ..server.interzone.instances import EMPTY_S_MAX, is_instance, template_of
from ..server.service import DEFAULT_PORT
from ..sim import RULES_VERSION, Rules
from ..sim.rules import check_range
from ..viewer.access import check_access
from .cluster.settings import ClusterConfig as ClusterConfig
from .cluster.settings import split_address as split_address
from .layering import Layers, PathText

CONFIG_VERSION = 1
KICK_SCORE = 5
"""The score at which the ``kick`` policy kicks, unless ``server.kick_score`` gives another."""
ZONES_MAX = 1_000
WARPS_MAX = 64
"""Per zone."""
ADMIN_TOKEN_CHARACTERS_MIN = 16
WORKERS_MAX = 32
AFRESH = "--no-recover starts the zones afresh"
_OTHER_VARIABLES = ("CONFIG", "CACHE", "MAP_CACHE", "TOKEN")
_ORIGIN = re.compile(r"\*|null|[A-Za-z][\w+.-]*://[^/*\s]+/?")
_WORLD_ONLY = {"client_maps": None, "assets": (), "channels": 1, "index": None, "maps": ()}
_ZONE_NAME = re.compile(r"\w[\w-]{0,47}")

Port = Annotated[int, msgspec.Meta(ge=0, le=65_535)]
Centimetres = Annotated[int, msgspec.Meta(ge=0, le=2**30)]


class Section(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of a section."""


class WarpConfig(Section, frozen=True, kw_only=True):
    """A circle that sends whoever walks into it to another zone, or across the same one."""

    at: tuple[Centimetres, Centimetres]
    radius_cm: int = 300
    to: str
    """A zone's name, for the same channel if it has that one; or a full name, like ``town.2``."""
    place: tuple[Centimetres, Centimetres] | None = None
    """By default that zone's spawn point."""

    def __post_init__(self) -> None:
        check_range("radius_cm", self.radius_cm, 50, 100_000)


class GenerateConfig(Section, frozen=True, kw_only=True):
    seed: int = 1
    size: tuple[int, int] = (3, 3)


class ZoneConfig(Section, frozen=True, kw_only=True):
    """One ``[[zones]]`` table: a map, and what is put on it."""

    name: str = "main"
    """Letters, digits, ``_`` and ``-``."""
    channel: int = 1
    """Channels are separate worlds under one name."""
    map: PathText | None = None
    """A map folder; by default the demo world."""
    generate: GenerateConfig | None = None
    """In place of ``map``, a world from the generator, which is kept in the cache folder."""
    assets: tuple[PathText, ...] = ()
    """Trees to search for property and .mdatr files."""
    server: PathText | None = None
    """A server's folder for the same map, with its attributes and spawn files."""
    monsters: bool = True
    """Whether to spawn what the spawn files list."""
    monster_table: PathText | None = None
    """A mob_proto.txt or a CSV file that describes each monster number in those files."""
    warps: tuple[WarpConfig, ...] = ()
    """Circles that send a player on to another zone."""

    def __post_init__(self) -> None:
        if not _ZONE_NAME.fullmatch(self.name):
            raise InputError("name must be 1 to 48 letters, digits, underscores and hyphens")
        check_range("channel", self.channel, 1, 999)
        if self.generate and self.map:
            raise InputError("generate is given, and so is map")
        if len(self.warps) > WARPS_MAX:
            raise InputError(f"warps holds {len(self.warps)}, over the limit of {WARPS_MAX}")

    @property
    def full_name(self) -> str:
        """What clients, recordings and commands call it: ``town``, then ``town.2``."""
        return self.name if self.channel == 1 else f"{self.name}.{self.channel}"


class TemplateConfig(ZoneConfig, frozen=True, kw_only=True):
    """A zone of which games open private copies."""

    empty_s: float = 60
    """An instance closes when it has been empty for this long."""
    exit: str | None = None
    """The zone that its players go to when it closes; by default the one that each came from."""
    exit_place: tuple[Centimetres, Centimetres] | None = None
    open_max: int = 1_000

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("empty_s", self.empty_s, 1, EMPTY_S_MAX)
        check_range("open_max", self.open_max, 1, 10_000)
        if self.channel != 1:
            raise InputError("channel is given, but a template has no channels")
        if self.exit_place and self.exit is None:
            raise InputError("exit_place is given without an exit")


class InstanceConfig(ZoneConfig, frozen=True, kw_only=True):
    """One instance, which has its template's ``name`` and its opener's ``channel``."""

    instance: str

    @classmethod
    def of(cls, template: ZoneConfig, instance: str) -> Self:
        fields = {key: getattr(template, key) for key in ZoneConfig.__struct_fields__}
        return cls(**fields, instance=instance)

    @property
    def full_name(self) -> str:
        return self.instance


def nearest_channel(zones: Iterable[ZoneConfig], channel: int) -> ZoneConfig:
    """The first zone on a channel or, failing that, on the lowest."""
    return min(zones, key=lambda zone: (zone.channel != channel, zone.channel))


class WorldConfig(Section, frozen=True, kw_only=True):
    """A whole server's folder, each map of which becomes a zone on each channel."""

    folder: PathText | None = None
    client_maps: PathText | None = None
    """A tree of clients' map folders, which have the heights and the objects."""
    assets: tuple[PathText, ...] = ()
    channels: int = 1
    encoding: str | None = None
    """The code page of the monsters' names, with or without a ``folder``."""
    names: PathText | None = None
    """By default the mob_names.txt beside the table."""
    index: PathText | None = None
    """By default the list of maps that is found in the folder."""
    maps: tuple[str | int, ...] = ()
    """Names or numbers of the maps to serve; by default all."""

    def __post_init__(self) -> None:
        check_range("channels", self.channels, 1, 999)
        if self.encoding is not None:
            check_code_page(self.encoding)
        for key, usual in _WORLD_ONLY.items():
            if self.folder is None and getattr(self, key) != usual:
                raise InputError(f"{key} is given, but world.folder (--world) is not")


class RecordConfig(RecordSettings, frozen=True, kw_only=True):
    path: PathText | None = None
    """A new file, or a folder: one that exists, or a path that ends in a slash."""
    keep_instances: int = 10_000
    """Of each template, the most closed instances whose recordings are kept; 0 is no limit."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("keep_instances", self.keep_instances, 0, 10**6)


class WebSocketConfig(Section, frozen=True, kw_only=True):
    port: Port | None = None
    origins: tuple[str, ...] = ()
    """Web pages that may connect, such as ``https://play.example.com``; ``*`` is any."""

    def __post_init__(self) -> None:
        for origin in self.origins:
            if not _ORIGIN.fullmatch(origin):  # no browser would send it, so none could connect
                raise InputError(
                    f"origins holds {origin!r}, which is not SCHEME://HOST[:PORT] or *"
                )


class SiteConfig(Section, frozen=True, kw_only=True):
    """Files for players' browsers, such as a web client."""

    port: Port | None = None
    folder: PathText | None = None

    def __post_init__(self) -> None:
        if self.port is not None and self.folder is None:
            raise InputError("port is given without a folder")


class HttpConfig(Section, frozen=True, kw_only=True):
    """The operators' listener."""

    port: Port | None = None
    host: str = "127.0.0.1"
    tls: bool = False
    """Whether it too uses the certificate in ``[tls]``."""
    admin_token: str | None = None
    """What ``truestep admin`` must send. With a data folder, one is made if this is unset."""

    def __post_init__(self) -> None:
        token, least = self.admin_token, ADMIN_TOKEN_CHARACTERS_MIN
        if token is not None and not re.fullmatch(f"[!-~]{{{least},}}", token):
            raise InputError(f"admin_token must be {least} or more ASCII characters, with no space")
        if token is not None:
            check_secret("admin_token", token, "give random characters")


class AuthConfig(Section, frozen=True, kw_only=True):
    keys: tuple[PathText, ...] = ()
    """Files that check tokens: PEM public keys, or shared secrets."""
    secret: str | None = None
    """A shared secret itself, as an environment variable would give it."""
    audience: str | None = None
    issuer: str | None = None
    accounts: PathText | None = None
    """The accounts' database; by default ``accounts.db`` in the data folder, if it is there."""
    anonymous: bool | None = None
    """By default, true on loopback with no keys, accounts or trusted proxies."""


class TlsConfig(Section, frozen=True, kw_only=True):
    """For native clients, over both TCP and WebSocket."""

    certificate: PathText | None = None
    """A PEM chain."""
    key: PathText | None = None
    """Its private key, unless that is in the same file."""

    def __post_init__(self) -> None:
        if self.key and not self.certificate:
            raise InputError("key is given without a certificate")


def _check_networks(name: str, networks: tuple[str, ...]) -> None:
    for network in networks:
        try:
            ipaddress.ip_network(network, strict=False)
        except ValueError:
            raise InputError(f"{name} holds {network!r}, which is no IP network") from None


class LimitsConfig(Section, frozen=True, kw_only=True):
    connections_max: int = 20_000
    per_address_max: int = 64
    failed_logins_per_minute: int = 10
    exempt: tuple[str, ...] = ()
    """Addresses or networks that no limit on one address's sockets applies to."""
    operator_sockets_max: int = 64
    """For each of the operators' listener and the viewer. One address may have half."""

    def __post_init__(self) -> None:
        check_range("connections_max", self.connections_max, 1, 1_000_000)
        check_range("per_address_max", self.per_address_max, 1, 1_000_000)
        check_range("failed_logins_per_minute", self.failed_logins_per_minute, 1, 10_000)
        check_range("operator_sockets_max", self.operator_sockets_max, 2, 10_000)
        _check_networks("exempt", self.exempt)


class ProxyConfig(Section, frozen=True, kw_only=True):
    trusted: tuple[str, ...] = ()
    """Addresses or networks of the proxies that are believed about a client's address."""
    protocol: tuple[Literal["native", "classic", "websocket"], ...] = ("native", "classic")
    """The players' ports on which those must begin with a PROXY header."""

    def __post_init__(self) -> None:
        _check_networks("trusted", self.trusted)
        if any(ipaddress.ip_network(each, strict=False).prefixlen == 0 for each in self.trusted):
            raise InputError("trusted holds every address, so any client could choose its own")


class LogConfig(Section, frozen=True, kw_only=True):
    format: Literal["text", "json"] = "text"
    level: Literal["debug", "info", "warning", "error"] = "info"


class ViewerConfig(Section, frozen=True, kw_only=True):
    """The browser viewer, which sees everything."""

    port: Port | None = None
    host: str = "127.0.0.1"
    token: str | None = None
    """Beyond loopback, with ``names`` or behind a proxy, one is made up unless this gives it."""
    names: tuple[str, ...] = ()
    """Host names under which the page is reached, besides addresses and localhost."""
    tls: bool = False
    """Whether it too uses the certificate in ``[tls]``."""
    play_url: str | None = None
    """Where play mode connects, if not to ``websocket.port`` on the page's own host."""
    demo: bool = False
    """Whether play mode has the sleep and speed-cheat buttons."""

    def __post_init__(self) -> None:
        check_access(self.token, self.names)
        if self.play_url is not None and not self.play_url.startswith(("ws://", "wss://")):
            raise InputError("play_url must begin with ws:// or wss://")


class WorkersConfig(Section, frozen=True, kw_only=True):
    """The processes over which ``truestep serve`` spreads the zones."""

    count: int = 1
    """With 1, the server runs its zones itself."""
    first_port: Port | None = None
    """By default ``port`` plus 100; but on loopback 0, which is any free ports."""
    advertise: str = ""
    """The host by which players reach the workers' ports, if the server cannot tell."""
    checkpoint_s: float = 2
    """How often a zone is saved with its players, if no departure asks for it sooner."""
    move_above: float = 0.5
    """A zone with players is moved only off a worker that uses more than this share of a core."""
    hung_s: float = 30
    """A worker that is silent for this long is killed, and started again."""

    def __post_init__(self) -> None:
        check_range("count", self.count, 1, WORKERS_MAX)
        check_range("checkpoint_s", self.checkpoint_s, 0.1, 3_600)
        check_range("move_above", self.move_above, 0, 2)
        check_range("hung_s", self.hung_s, 3, 86_400)
        if self.advertise and not _is_host(self.advertise):
            raise InputError("advertise must be a host's name or address, with no port")


def _is_host(text: str) -> bool:
    try:
        return not ipaddress.ip_address(text).is_unspecified
    except ValueError:
        return re.fullmatch(r"[A-Za-z0-9_.-]{1,253}", text) is not None


class Config(Section, frozen=True, kw_only=True):
    """A whole configuration. The defaults serve the demo world on loopback."""

    version: int = CONFIG_VERSION
    """Of the settings' format."""
    host: str = "127.0.0.1"
    """Where players connect, on every port of theirs."""
    port: Port = DEFAULT_PORT
    """For the native protocol over TCP. 0 picks a free one."""
    policy: Literal["observe", "correct", "kick"] = "correct"
    """What a refused move brings: a log line, also a correction, or in the end a kick."""
    game: PathText | None = None
    """A Python file that defines ``setup(game)``, for every zone."""
    reload: bool = False
    """Take up edits to the game's files while serving."""
    data: PathText | None = None
    """A folder for characters, accounts and recordings, from which zones are recovered."""
    recover: bool = True
    """False starts every zone afresh, as after a change of map. Characters are kept."""
    zones: tuple[ZoneConfig, ...] = (ZoneConfig(),)
    """New characters start in the first."""
    instances: tuple[TemplateConfig, ...] = ()
    """The templates of which games open private copies."""
    world: WorldConfig = WorldConfig()
    """A Metin2 server's folder, whose maps become zones."""
    server: Settings = Settings()
    """View distance, time-outs and the other limits on one client."""
    rules: Rules = Rules()
    """All that bears on the simulation's results."""
    record: RecordConfig = RecordConfig()
    """Where recordings go, and how long they are kept."""
    websocket: WebSocketConfig = WebSocketConfig()
    """The port for browsers, and the pages that may use it."""
    site: SiteConfig = SiteConfig()
    """A folder of files to serve, such as a web client."""
    classic: ClassicSettings = ClassicSettings()
    """The ports and the dialect of the classic wire."""
    http: HttpConfig = HttpConfig()
    """The operators' listener: health, metrics and admin."""
    cluster: ClusterConfig = ClusterConfig()
    """How this node finds and shares zones with others."""
    workers: WorkersConfig = WorkersConfig()
    """The processes that the zones are spread over."""
    viewer: ViewerConfig = ViewerConfig()
    """The viewer's listener, and who may open it."""
    auth: AuthConfig = AuthConfig()
    """The keys and accounts that players sign in by."""
    tls: TlsConfig = TlsConfig()
    """The certificate and its key."""
    limits: LimitsConfig = LimitsConfig()
    """Limits on sockets and on failed logins."""
    proxy: ProxyConfig = ProxyConfig()
    """The proxies that are believed about a client's address."""
    log: LogConfig = LogConfig()
    """The log's format and level."""

    def __post_init__(self) -> None:
        if not 1 <= self.version <= CONFIG_VERSION:
            raise InputError(f"version is {self.version}, but this Truestep reads {CONFIG_VERSION}")
        if not 1 <= len(self.zones) <= ZONES_MAX:
            raise InputError(f"zones must hold from 1 to {ZONES_MAX} zones")
        names = [zone.full_name.lower() for zone in self.zones]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"zones has two called {repeated[0]!r}; change a name or a channel")
        self._check_templates()
        if self.reload and self.game is None:
            raise InputError("reload is on, but game is not given")
        if self.workers.count > 1 and self.cluster.urls:
            raise InputError(
                "workers.count is over 1 in a cluster; run a node for each core instead"
            )
        if self.viewer.tls and not self.tls.certificate:
            raise InputError("viewer.tls is on, but tls.certificate is not given")
        if self.http.tls and not self.tls.certificate:
            raise InputError("http.tls is on, but tls.certificate is not given")
        if self.world.folder is None:
            self._check_warps()
        else:
            self._check_zones_beside_world()
        if self.policy == "observe" and self.server.kick_score:
            raise InputError("policy is observe, which server.kick_score contradicts")
        if self.policy == "kick" and not self.rules.enforce:
            raise InputError("policy is kick, which rules.enforce = false contradicts")

    def _check_templates(self) -> None:
        if len(self.instances) > ZONES_MAX:
            raise InputError(f"instances must hold at most {ZONES_MAX} templates")
        taken = {zone.name.lower() for zone in self.zones if zone.map or not self.world.folder}
        for index, template in enumerate(self.instances):
            if template.name.lower() in taken:
                raise InputError(
                    f"instances[{index}].name is {template.name!r}, as is a zone's or a template's"
                )
            taken.add(template.name.lower())

    def _check_warps(self) -> None:
        for zone in (*self.zones, *self.instances):
            for warp in zone.warps:
                self.destination(zone, warp)
        names = {zone.full_name for zone in self.zones}
        for index, template in enumerate(self.instances):
            if template.exit is not None and template.exit not in names:
                raise InputError(f"instances[{index}].exit is {template.exit!r}, which is no zone")

    def _check_zones_beside_world(self) -> None:
        for index, zone in enumerate(self.zones):
            if zone.map is None and (index or zone.warps or zone.server or zone.name != "main"):
                raise InputError(f"zones[{index}] needs a map, since world.folder is given")

    @property
    def world_pattern(self) -> ZoneConfig:
        """A first zone that has no map, as flags give it, sets the options of a world's zones."""
        return self.zones[0] if self.zones[0].map is None else ZoneConfig()

    def with_zones(self, zones: tuple[ZoneConfig, ...]) -> Self:
        """With the zones that ``world.folder`` gave, to which warps may lead."""
        config = msgspec.structs.replace(self, zones=zones)
        config._check_warps()
        return config

    def destination(self, origin: ZoneConfig, warp: WarpConfig) -> ZoneConfig:
        """Where a warp leads. One that names its own template stays within the instance."""
        if isinstance(origin, TemplateConfig | InstanceConfig) and warp.to == origin.name:
            return origin
        named = [zone for zone in self.zones if warp.to in (zone.name, zone.full_name)]
        if not named:
            known = ", ".join(zone.full_name for zone in self.zones[:20])
            raise InputError(
                f"zones has no {warp.to!r}, to which {origin.full_name} warps; there are {known}"
            )
        return nearest_channel(named, origin.channel)

    @property
    def record_path(self) -> str | None:
        """Where recordings go, if anywhere."""
        if self.record.path or not self.data:
            return self.record.path
        return os.path.join(self.data, "recordings", "")

    def record_path_of(self, zone: str, within: str | None = None) -> str:
        """Where a zone records. An instance has its own folder, so that none grows long to list."""
        path = within or self.record_path or ""
        return os.path.join(path, INSTANCES_FOLDER, zone, "") if is_instance(zone) else path

    def instance_config(self, instance: str) -> InstanceConfig:
        """Raises InputError if its template is not in the settings."""
        for template in self.instances:
            if template.name == template_of(instance):
                return InstanceConfig.of(template, instance)
        raise InputError(f"instances has no template named {template_of(instance)!r}")

    @property
    def accounts_path(self) -> Path | None:
        """Where accounts are, or would be made."""
        if self.auth.accounts:
            return Path(self.auth.accounts)
        return Path(self.data, "accounts.db") if self.data else None

    @property
    def rules_in_force(self) -> Rules:
        """``rules``, with the policy applied."""
        enforce = self.rules.enforce and self.policy != "observe"
        return msgspec.structs.replace(self.rules, enforce=enforce)

    @property
    def settings_in_force(self) -> Settings:
        """``server``, with the policy applied."""
        score = self.server.kick_score or (KICK_SCORE if self.policy == "kick" else 0)
        return msgspec.structs.replace(self.server, kick_score=score)


def load_config(
    path: str | Path | None = None,
    flags: Mapping[str, object] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Config:
    """Read a file, overridden by ``TRUESTEP_*`` variables, overridden by ``flags``.

    Without a path, ``TRUESTEP_CONFIG`` may give one. ``flags`` are values by dotted key, where
    ``zones.map`` is the first zone's map. Raises InputError, naming the key.
    """
    layers = Layers(Config, {"version": CONFIG_VERSION, "rules.version": RULES_VERSION})
    if path := path or environment.get("TRUESTEP_CONFIG"):
        layers.add_file(Path(path))
    layers.add_environment(environment, _OTHER_VARIABLES)
    layers.add_flags(flags or {})
    return layers.build()
