"""`truestep bench`: the group of benchmarks. Each has a module of its own."""

import typer

from . import capacity, drills, game, kernel, maps, monsters, replay

app = typer.Typer(help="Measure speed and memory.", no_args_is_help=True)

app.command()(capacity.capacity)
app.command()(kernel.kernel)
app.command()(maps.maps)
app.command()(monsters.monsters)
app.command()(game.game)
app.command()(replay.replay)
app.command()(drills.kills)
app.command()(drills.churn)
