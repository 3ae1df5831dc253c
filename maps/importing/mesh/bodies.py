"""Physics bodies and shapes, as Godot exports them: OMI_physics_body and OMI_physics_shape."""

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ....kernel import F64
from .document import Document, Node
from .faces import normals_of

CUBE = np.array(np.meshgrid(*[(-1.0, 1.0)] * 3)).reshape(3, -1).T
_ROUND = ("sphere", "cylinder", "capsule")
_TURN = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_RING = np.stack([np.cos(_TURN), 0 * _TURN, np.sin(_TURN)], 1)


def body_of(node: Node) -> dict[str, Any]:
    return node.extensions.get("OMI_physics_body") or {}


def moves(node: Node) -> bool:
    return bool((body_of(node).get("motion") or {}).get("type", "static") != "static")


def shape_of(node: Node, use: str) -> int | None:
    """The shape of a node's ``collider`` or ``trigger``."""
    index: int | None = (body_of(node).get(use) or {}).get("shape")
    return index


class Shapes:
    def __init__(self, document: Document) -> None:
        self._document, nodes = document, document.root.nodes
        self._shapes = document.root.extensions.get("OMI_physics_shape", {}).get("shapes", [])
        # Godot 4.6 writes null for a trigger, but still lists each different shape in the order of
        # the nodes. So where as many shapes are left over as there are such triggers, they match.
        lost = [at for at, node in enumerate(nodes) if body_of(node).get("trigger", 0) is None]
        used = {shape_of(node, use) for node in nodes for use in ("collider", "trigger")}
        spare = [index for index in range(len(self._shapes)) if index not in used]
        if len(self._shapes) == 1:
            spare = [0] * len(lost)
        self._recovered = dict(zip(lost, spare, strict=True)) if len(lost) == len(spare) else {}

    def of_trigger(self, node: int) -> int | None:
        return self._recovered.get(node, shape_of(self._document.root.nodes[node], "trigger"))

    def is_round(self, index: int) -> bool:
        return self._shapes[index].get("type") in _ROUND

    def triangles(self, index: int) -> F64:
        """None at all for a shape that glTF cannot hold, such as a height map."""
        kind = self._shapes[index].get("type")
        size = self._shapes[index].get(kind) or {}
        if kind == "box":
            return hull(CUBE * size.get("size", (1, 1, 1)) / 2)
        if kind == "convex":
            return hull(self._document.triangles(size["mesh"]).reshape(-1, 3))
        if kind == "trimesh":
            return self._document.triangles(size["mesh"])
        if kind not in _ROUND:
            return np.empty((0, 3, 3))
        radius = size.get("radius", size.get("radiusBottom", 0.5))
        half = radius if kind == "sphere" else size.get("height", 2) / 2
        cap = 0 if kind == "cylinder" else radius
        rings = [
            _RING * (radius - cap + cap * np.cos(angle)) + (0, side * height, 0)
            for angle in np.radians([0, 30, 60, 90])
            for height in [half - cap + cap * np.sin(angle)]
            for side in (-1, 1)
        ]
        return hull(np.concatenate(rings))


def hull(points: F64) -> F64:
    try:
        found = ConvexHull(points)
    except QhullError:  # it is flat
        return points[: len(points) // 3 * 3].reshape(-1, 3, 3)
    faces = points[found.simplices]
    outward = (normals_of(faces) * found.equations[:, :3]).sum(1) > 0
    return np.asarray(np.where(outward[:, None, None], faces, faces[:, ::-1]))
