"""``truestep admin``: a client of a running server's admin endpoint."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import SplitResult, urlencode, urlsplit

import typer
from rich.cells import cell_len, set_cell_size

from ..errors import InputError
from .account import DataOption
from .common import JsonOption, print_json, stdout
from .serve import ConfigOption

if TYPE_CHECKING:
    from http.client import HTTPConnection

    from ..node.features.admin import Access

app = typer.Typer(no_args_is_help=True, help="List, kick, teleport and gate a server's players.")

UrlOption = Annotated[
    str | None,
    typer.Option(
        "--url", help="The operators' listener; the token is then TRUESTEP_HTTP_ADMIN_TOKEN."
    ),
]
_TOKEN_VARIABLE = "TRUESTEP_HTTP_ADMIN_TOKEN"
_WAIT_S = 30


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return ",".join(value) or "-" if isinstance(value, list) else str(value)


def _print_table(lines: list[list[str]]) -> None:
    """Never cut or wrapped, so that a name can be copied and a line searched for."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())


def _dial(url: SplitResult, certificate: str | None) -> "HTTPConnection":
    """With the server's own ``certificate``, trust that file and no name or other authority."""
    import http.client
    import ssl

    host = url.hostname or ""
    if url.scheme != "https":
        return http.client.HTTPConnection(host, url.port, timeout=_WAIT_S)
    trust = ssl.create_default_context(cafile=certificate)
    if certificate:
        trust.check_hostname = False
        trust.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return http.client.HTTPSConnection(host, url.port, timeout=_WAIT_S, context=trust)


@dataclass(frozen=True)
class _Target:
    data: str | None
    config: Path | None
    url: str | None

    def _access(self) -> "Access":
        from ..node import load_config
        from ..node.features.admin import Access, read_access, url_of

        config = load_config(self.config, {"data": self.data})
        url, token, http = self.url, config.http.admin_token, config.http
        if config.data and not (url and token):
            found = read_access(Path(config.data))
            return Access(url, found.token) if url else found
        if not url and http.port and token:
            return Access(url_of(http.host, http.port, http.tls), token, config.tls.certificate)
        if not (url and token):
            raise InputError(f"give --data or --config, or else --url and {_TOKEN_VARIABLE}")
        return Access(url, token)

    def ask(self, what: str, order: dict[str, Any] | None = None) -> Any:
        """Not through urllib, which would hand the token to a proxy or a redirect."""
        import http.client

        access = self._access()
        url, token = access.url, access.token
        try:
            parts = urlsplit(url if "//" in url else f"http://{url}")
            connection = _dial(parts, access.certificate)
            connection.request(
                "POST" if order else "GET",
                f"{parts.path.rstrip('/')}/admin/{what}",
                json.dumps(order) if order else None,
                {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            )
            with connection.getresponse() as response:
                answer = json.load(response)
            if response.status == http.client.OK:
                return answer
            refusal = answer["error"]
        except OSError as error:
            raise InputError(f"cannot reach {url}: {error.strerror or error}") from None
        except (ValueError, LookupError, TypeError, http.client.HTTPException):
            raise InputError(f"{url} is not the operators' listener of a server") from None
        raise InputError(refusal)

    def show(self, what: str, as_json: bool) -> None:
        rows = self.ask(what)
        if as_json:
            print_json(rows)
        elif not rows:
            stdout.print(f"No {what}")
        else:
            _print_table([list(rows[0]), *([*map(_cell, row.values())] for row in rows)])

    def order(self, action: str, as_json: bool, **fields: object) -> None:
        done = self.ask(action, {key: value for key, value in fields.items() if value is not None})
        if as_json:
            print_json(done)
        elif "tick" not in done:
            stdout.print(f"Done: {action} {done['name']}")
        else:
            stdout.print(
                f"Done: {action} {done['name']}, tick {done['tick']} of {done['recorded_in']}"
            )


@app.command("list")
def list_players(
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the players, with their places, gates and refusals."""
    _Target(data, config, url).show("players", as_json)


@app.command()
def zones(
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the zones."""
    _Target(data, config, url).show("zones", as_json)


@app.command()
def instances(
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the open instances, with their members."""
    _Target(data, config, url).show("instances", as_json)


@app.command()
def close(
    instance: str,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Close an instance, and send out its players."""
    _Target(data, config, url).order("close", as_json, name=instance)


@app.command()
def character(
    name: str,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a character's record with the game's part, whether or not it is playing."""
    record = _Target(data, config, url).ask(f"character?{urlencode({'name': name})}")
    if as_json:
        print_json(record)
    else:
        _print_table(
            [[key, json.dumps(value, ensure_ascii=False)] for key, value in record.items()]
        )


@app.command()
def kick(
    name: str,
    reason: Annotated[str | None, typer.Option(help="What the client is told.")] = None,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Disconnect a player, who is saved and may come back."""
    _Target(data, config, url).order("kick", as_json, name=name, reason=reason)


@app.command()
def teleport(  # noqa: PLR0913
    name: str,
    x: int,
    y: int,
    zone: Annotated[str | None, typer.Option(help="By default the player's own.")] = None,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Put a player on the open ground nearest to a point, in map-local centimetres."""
    _Target(data, config, url).order("teleport", as_json, name=name, x=x, y=y, zone=zone)


@app.command()
def gate(
    name: str,
    gate: str,
    seconds: Annotated[float | None, typer.Option(help="By default until it is cleared.")] = None,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Stop a player with a gate, such as sleep or stunned."""
    _Target(data, config, url).order("gate", as_json, name=name, gate=gate, seconds=seconds)


@app.command()
def ungate(
    name: str,
    gate: str,
    data: DataOption = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    as_json: JsonOption = False,
) -> None:
    """Clear a gate."""
    _Target(data, config, url).order("ungate", as_json, name=name, gate=gate)
