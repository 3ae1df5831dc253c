"""``truestep cluster``."""

import collections
import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .common import EXIT_FINDING, JsonOption, print_json, stderr, stdout
from .running import run
from .serve import ConfigOption

if TYPE_CHECKING:
    from ..lab.drills.cluster.running import Incident
    from ..node import Config

app = typer.Typer(help="Look at a cluster, or put one through faults.", no_args_is_help=True)
_STATUS_WAIT_S = 5


@app.command()
def status(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the nodes and their zones. A zone that no node runs is a finding."""
    from ..node import load_config

    found = run(_read_status(load_config(config)))
    if as_json:
        print_json(found)
    else:
        for node in found["nodes"]:
            counts = (
                f"{template}({count})" for template, count in node.get("instances", {}).items()
            )
            stdout.print(f"{node['address']}  {' '.join([*node['zones'], *counts])}")
        if found["unplaced"]:
            stdout.print(f"on no node: {' '.join(found['unplaced'])}")
    if found["unplaced"]:
        raise typer.Exit(EXIT_FINDING)


def _zones_of(names: list[str]) -> dict[str, Any]:
    """A node's zones and, if it has any, how many instances of each template."""
    from ..server.interzone.instances import is_instance, template_of

    counts = collections.Counter(map(template_of, filter(is_instance, names)))
    zones = sorted(name for name in names if not is_instance(name))
    return {"zones": zones} | ({"instances": counts} if counts else {})


async def _read_status(config: "Config") -> dict[str, Any]:
    from msgspec.structs import replace

    from ..node.cluster.bucket import Bucket
    from ..node.cluster.leases import live_roster
    from ..node.cluster.store import Unavailable
    from ..node.features.world import find_files, wanted_maps, zones_with

    if not config.cluster.urls:
        raise InputError("no cluster is configured: give --config, or set TRUESTEP_CLUSTER_URLS")
    cluster = replace(config.cluster, connect_s=min(config.cluster.connect_s, _STATUS_WAIT_S))
    async with Bucket(cluster).opened(create=False) as bucket:
        try:
            roster = await live_roster(bucket)
        except Unavailable as error:
            raise InputError(f"NATS does not answer: {error}") from None
    nodes = [
        {
            "member": member,
            "address": details.address,
            **_zones_of([zone for zone, owner in roster.zones.items() if owner == member]),
        }
        for member, details in roster.members.items()
    ]
    zones = config.zones
    if files := find_files(config):
        maps = [each for each in wanted_maps(config, files) if each.server]
        zones = zones_with(config, files, maps)
    unplaced = [zone.full_name for zone in zones if zone.full_name not in roster.zones]
    return {"nodes": nodes, "unplaced": unplaced}


@app.command()
def drill(  # noqa: PLR0913
    hand_offs: Annotated[int, typer.Option(min=1, max=10**6, help="At least so many.")] = 1_000,
    rounds: Annotated[int, typer.Option(min=0, max=1_000, help="Of every fault in turn.")] = 2,
    nodes: Annotated[int, typer.Option(min=2, max=16)] = 3,
    travellers: Annotated[int, typer.Option(min=1, max=500, help="Players who warp.")] = 12,
    lease_s: Annotated[
        float | None,
        typer.Option(min=1, max=30, help="By default 6; 15 with --replicas, 10 with --workers."),
    ] = None,
    replicas: Annotated[
        bool, typer.Option("--replicas", help="Use three NATS servers, 2.10 or later.")
    ] = False,
    workers: Annotated[
        int | None,
        typer.Option(
            min=2, max=16, metavar="N", help="Use one server with N workers, and no NATS."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Picks the victims and the warps.")] = 1,
    keep: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the logs and journals.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Start NATS and nodes on loopback, and kill and pause them while players trade and warp."""
    from ..lab.drills.cluster.running import Drill, Plan, run_drill
    from ..lab.drills.cluster.workers import HUNG_S, WorkersDrill
    from ..lab.drills.harness import drill_folder
    from ..lab.drills.replicas import Replicas
    from ..node.cluster.settings import ClusterConfig

    if workers and replicas:
        raise InputError("--workers uses no NATS, so it takes no --replicas")
    if workers:
        nodes, lease_s = workers, lease_s or HUNG_S
    logging.disable(logging.WARNING)  # this process, too, loses NATS now and then
    plan = Plan(
        hand_offs=hand_offs,
        rounds=rounds,
        nodes=nodes,
        travellers=travellers,
        lease_s=ClusterConfig(lease_s=lease_s).lease_for(3 if replicas else 1),
        seed=seed,
    )
    with drill_folder(keep) as folder:
        if workers:
            chosen: Drill = WorkersDrill(plan, folder)
        else:
            chosen = Drill(plan, folder, Replicas(folder) if replicas else None)
        report = run(run_drill(chosen, _tell))
    if as_json:
        print_json({"ok": not report.findings} | dataclasses.asdict(report))
    else:
        for finding in report.findings:
            stdout.print(finding)
        stdout.print(
            f"{report.hand_offs} hand-offs, {len(report.incidents)} faults: {len(report.lost)} "
            f"lost, {len(report.duplicated)} duplicated, {len(report.zones_doubled)} zones doubled"
        )
        stdout.print(
            f"{report.trades} trades, {report.logins} logins: the total of gold changed "
            f"in {len(report.gold)} of {report.audits} audits"
        )
    if report.findings:
        raise typer.Exit(EXIT_FINDING)


def _tell(incident: "Incident") -> None:
    moved, playable_s = incident.residents_moved, incident.playable_s
    outcome = f"{moved} zones playable again after {playable_s:.1f} s" if moved else "play went on"
    stderr.print(f"{incident.fault}, with {incident.warps_under_way} warps under way: {outcome}")
