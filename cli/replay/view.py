"""``truestep replay view``."""

import sys
import threading
import webbrowser
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from ..common import AssetsOption, JsonOption, compile_progress, print_json
from ..running import run, stop_signal
from .files import (
    FilesArgument,
    FromOption,
    Maps,
    RecordedMapOption,
    ToOption,
    ZoneOption,
    choose_one,
    warn_of_damage,
)

if TYPE_CHECKING:
    from ...viewer import Access
    from ...viewer.playback import Playback


def view(  # noqa: PLR0913
    path: FilesArgument,
    map_folder: RecordedMapOption = None,
    assets: AssetsOption = None,
    first: FromOption = None,
    last: ToOption = None,
    zone: ZoneOption = None,
    player: Annotated[
        str | None, typer.Option(metavar="NAME", help="Follow this player, or an id after a #.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="Beyond loopback, the address holds a new token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65_535, metavar="N", help="0 picks one.")] = 0,
    browse: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Watch a recording in a browser, until interrupted."""
    from ...viewer import Access
    from ...viewer.playback import Playback

    file, span = choose_one(path, zone, first, last)
    with compile_progress():
        playback = Playback(file, Maps(map_folder, assets).of(file))
        start = f"tick={span.first}" if first else ""
        if player is not None:
            start = "tick={}&actor={}".format(*playback.find_player(player, span))
    warn_of_damage(file, playback.damage)
    access = Access(host)

    def announce(bound_port: int) -> None:
        url = access.url(bound_port, start)
        if as_json:
            print_json({"file": str(file), "url": url})
        else:
            print(f"Viewing {file.name} at {url}")
        sys.stdout.flush()
        if browse:  # a browser in a terminal does not return until it is closed
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    run(_serve(playback, access, port, announce))


async def _serve(
    playback: "Playback", access: "Access", port: int, announce: Callable[[int], None]
) -> None:
    from ...viewer.site import serve_viewer

    stopping = stop_signal()
    async with serve_viewer(playback, access, port) as bound_port:
        announce(bound_port)
        await stopping.wait()
