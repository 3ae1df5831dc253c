"""``truestep serve``."""

import asyncio
import contextlib
import logging
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..errors import InputError
from .common import compile_progress
from .running import collector_paused, run, stop_signal

if TYPE_CHECKING:
    from ..node import Config, Node

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="A TOML file, which variables and flags override."
    ),
]


def _text(metavar: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=text, show_default=False)  # type: ignore[no-any-return]


def serve(  # noqa: PLR0913
    map_folder: Annotated[
        str | None, typer.Argument(metavar="MAP", help="A map folder; by default the demo world.")
    ] = None,
    config: ConfigOption = None,
    world: Annotated[
        str | None, _text("DIR", "A whole Metin2 server's folder, instead of MAP.")
    ] = None,
    client_maps: Annotated[str | None, _text("DIR", "Clients' folders for its maps.")] = None,
    channels: Annotated[int | None, _text("N", "How many zones each of its maps has.")] = None,
    encoding: Annotated[
        str | None, _text("CODEPAGE", "Of the monsters' names, such as cp1250.")
    ] = None,
    assets: Annotated[
        list[str] | None,
        _text("DIR", "A tree to search for property and .mdatr files; repeatable."),
    ] = None,
    server: Annotated[str | None, _text("DIR", "A server's folder for the same map.")] = None,
    monster_table: Annotated[
        str | None, _text("FILE", "A mob_proto.txt or CSV file that describes the monsters.")
    ] = None,
    monsters: Annotated[
        bool | None, typer.Option(help="Spawn what the map's spawn files list, as by default.")
    ] = None,
    host: Annotated[
        str | None, _text("H", "The address to listen on; by default loopback.")
    ] = None,
    port: Annotated[int | None, _text("N", "By default 13500; 0 picks a free port.")] = None,
    websocket_port: Annotated[int | None, _text("N", "Also take WebSocket clients.")] = None,
    classic_port: Annotated[int | None, _text("N", "Also take classic Metin2 clients.")] = None,
    classic_auth_port: Annotated[
        int | None, _text("N", "Their auth port; by default the classic port plus one.")
    ] = None,
    classic_sequence: Annotated[
        Literal["on", "off"] | None,
        _text("on|off", "Whether they send sequence bytes; by default recognised."),
    ] = None,
    http_port: Annotated[int | None, _text("N", "Serve health, metrics and admin.")] = None,
    viewer_port: Annotated[int | None, _text("N", "Serve the viewer, on loopback.")] = None,
    record: Annotated[
        str | None, _text("PATH", "Record to a new file, or into a folder (end it with a slash).")
    ] = None,
    data: Annotated[
        str | None, _text("DIR", "Keep characters and recordings here, and recover from them.")
    ] = None,
    recover: Annotated[
        bool | None, typer.Option(help="Bring zones back from the data folder, as by default.")
    ] = None,
    key: Annotated[
        list[str] | None, _text("FILE", "A key that checks players' tokens; repeatable.")
    ] = None,
    anonymous: Annotated[
        bool | None, typer.Option(help="Let anyone play; by default on loopback only.")
    ] = None,
    policy: Annotated[
        str | None, _text("NAME", "observe, correct (the default) or kick, for refused moves.")
    ] = None,
    log_format: Annotated[str | None, _text("NAME", "text (the default) or json.")] = None,
    game: Annotated[str | None, _text("FILE", "A Python file that defines setup(game).")] = None,
    reload: Annotated[
        bool | None, typer.Option(help="Take up edits to the game's files while serving.")
    ] = None,
    view_cm: Annotated[int | None, _text("N", "How far a client sees; by default 5500.")] = None,
    workers: Annotated[
        int | None, _text("N", "Spread the zones over this many processes, by their load.")
    ] = None,
) -> None:
    """Serve a map, a server's folder or the zones of a configuration, until interrupted."""
    if world and map_folder:
        raise InputError("--world serves every map of a server, so it takes no MAP")
    with collector_paused():
        from ..node import load_config
        from ..node.log_output import logging_to_stderr

    flags = {
        "zones.map": map_folder,
        "zones.assets": assets or None,
        "zones.server": server,
        "zones.monster_table": monster_table,
        "zones.monsters": monsters,
        "world.folder": world,
        "world.client_maps": client_maps,
        "world.channels": channels,
        "world.encoding": encoding,
        "host": host,
        "port": port,
        "websocket.port": websocket_port,
        "classic.port": classic_port,
        "classic.auth_port": classic_auth_port,
        "classic.sequence": classic_sequence and classic_sequence == "on",
        "http.port": http_port,
        "viewer.port": viewer_port,
        "record.path": record,
        "data": data,
        "recover": recover,
        "auth.keys": key or None,
        "auth.anonymous": anonymous,
        "policy": policy,
        "log.format": log_format,
        "game": game,
        "reload": reload,
        "server.view_cm": view_cm,
        "workers.count": workers,
    }
    settings = load_config(config, flags)
    with logging_to_stderr(settings.log):
        run(_serve(settings))


def _new_node(config: "Config") -> "Node":
    from ..node import Node

    if config.workers.count == 1:
        return Node(config)
    from ..node.workers.front import Front
    from .worker import COMMAND

    return Front(config, COMMAND)


async def _serve(config: "Config") -> None:
    from .starting import make_node

    async with contextlib.AsyncExitStack() as stack:
        with compile_progress():
            node = make_node(config, _new_node)
            stopping = stop_signal()
            await stack.enter_async_context(node.running())
        if hasattr(signal, "SIGHUP") and not sys.stderr.isatty():  # or it means a hang-up
            asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, node.reload)
        _announce(node)
        await stopping.wait()


def _announce(node: "Node") -> None:
    from ..node.features.site import Site
    from ..node.features.viewer import Viewer
    from ..node.log_output import flush_logs
    from ..server.logs import log

    for name, (host, port) in node.addresses.items():
        log(logging.INFO, "listening", listener=name, host=host, port=port)
    flush_logs()
    served = [zone.map for zone in node.server.zones.values()]
    if node.config.workers.count > 1:
        served = [node.map_of(zone) for zone in node.config.zones]
    names = list(dict.fromkeys(game_map.name for game_map in served))
    maps = ", ".join(names)
    if node.config.world.folder and names:
        maps = f"{len(names)} of the maps in {node.config.world.folder}"
    print(f"Serving {maps or 'no zone yet'} on {node.config.host}:{node.port}", flush=True)
    if site := node.find(Site):
        print(f"Play at {site.url}", flush=True)
    if viewer := node.find(Viewer):
        print(f"The viewer is at {viewer.url}", flush=True)
