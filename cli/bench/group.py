"""`truestep bench`: the group of benchmarks."""

import typer

from . import capacity, costs, drills, instances, props, workers, world

app = typer.Typer(help="Measure speed and memory.", no_args_is_help=True)

app.command()(capacity.capacity)
app.command()(costs.kernel)
app.command()(costs.maps)
app.command()(costs.monsters)
app.command()(costs.navigation)
app.command()(costs.game)
app.command()(props.props)
app.command()(costs.replay)
app.command()(world.world)
app.command()(instances.instances)
app.command()(workers.workers)
app.command()(drills.kills)
app.command()(drills.gold)
app.command()(drills.churn)
