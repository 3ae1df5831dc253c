"""Making a node so that a first start is as quick as it can be."""

from collections.abc import Callable

from ..kernel.compiler import preparing_together
from ..maps.query.queries import compile_queries
from ..node import Config, Node


def make_node(config: Config, kind: Callable[[Config], Node] = Node) -> Node:
    """The step takes longest to compile, so other cores load the maps and compile the rest."""
    with preparing_together():
        node = kind(config)
        if config.game:
            compile_queries()
        if not (node.clustered or config.world.folder):  # which choose their zones later
            for zone in config.zones:
                node.map_of(zone)
    return node
