"""A glTF scene's collision triangles and named places, in the map's axes and centimetres."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ....errors import InputError
from ....kernel import F64
from ...formats.text import read_bytes
from ...places import Place
from ..level import TRIANGLES, blaming_file, check_size
from ..naming import Kind, Places, is_on, kind_of, lookup, warp_end
from .bodies import CUBE, Shapes, body_of, hull, moves, shape_of
from .document import FILE_BYTES_MAX, Document, Node
from .faces import normals_of

NODES_MAX = 200_000
MARKED_SHARE_MIN = 0.25
"""Meshes named as colliding stand alone if they are this much of the scene, seen from above."""

_SUFFIX = re.compile(
    r"[-_$](col|convcol|colonly|convcolonly|noimp|navmesh|occonly|rigid)(?:[._]?[0-9]+)?$", re.I
)
_LEFT_OUT = ("noimp", "navmesh", "occonly", "rigid")
_MARKER_CM_MAX = 300


@dataclass
class _Visit:
    """A node, with the transform to the map and what it takes from its ancestors."""

    index: int
    to_map: F64
    is_marked: bool = False
    parent: Node | None = None


def read_scene(path: Path, scale: float, notes: list[str]) -> tuple[F64, list[Place]]:
    """``scale`` is metres to one of the file's units."""
    data = read_bytes(path, FILE_BYTES_MAX)
    with blaming_file(path), np.errstate(all="ignore"):
        scene = _Scene(Document(path, data), notes)
        triangles, places = scene.read(100 * scale), scene.places.finish()
        if not len(triangles):
            raise InputError("has no triangles to walk on")
        if not np.isfinite(triangles).all():
            raise InputError("has a corner that is not a finite number")
    size_cm = np.ptp(triangles, axis=(0, 1))[:2].tolist()
    check_size(path, size_cm, "if its units are not metres, give --mesh-scale")
    return triangles, places


class _Scene:
    def __init__(self, document: Document, notes: list[str]) -> None:
        self._document, self._root, self._notes = document, document.root, notes
        self._joints = {joint for skin in self._root.skins for joint in skin.joints}
        self._marked: list[F64] = [np.empty((0, 3, 3))]
        self._unmarked, self._bodies = self._marked.copy(), self._marked.copy()
        self._count = 0
        self._shapes = Shapes(document)
        self._losses: dict[str, list[str]] = {}
        self.places = Places(notes)

    def read(self, cm_per_unit: float) -> F64:
        to_map = np.diag([cm_per_unit] * 3 + [1.0])[[0, 2, 1, 3]]
        for visit in self._visits(to_map):
            self._take(visit, self._root.nodes[visit.index])
        for what, names in self._losses.items():
            self._notes.append(
                f"{what}: {names[0]!r}" + f" and {len(names) - 1:,} more" * (len(names) > 1)
            )
        marked, unmarked = np.concatenate(self._marked), np.concatenate(self._unmarked)
        if len(marked) and len(unmarked):
            if _plan_area(marked) >= MARKED_SHARE_MIN * (_plan_area(marked) + _plan_area(unmarked)):
                count, unmarked = len(self._unmarked) - 1, unmarked[:0]
                self._notes.append(f"meshes with no -col in their names are left out ({count:,})")
            else:
                self._notes.append("little of the scene is named -col, so every mesh collides")
        return np.concatenate([marked, unmarked, *self._bodies])

    def _visits(self, to_map: F64) -> Iterator[_Visit]:
        nodes, scenes = self._root.nodes, self._root.scenes
        if len(nodes) > NODES_MAX:
            raise InputError(f"has more than the limit of {NODES_MAX:,} nodes")
        children = {child for node in nodes for child in node.children}
        orphans = sorted(set(range(len(nodes))) - children)
        tops = scenes[self._root.scene].nodes if scenes else orphans
        waiting, seen = [_Visit(index, to_map) for index in reversed(tops)], set()
        while waiting:
            visit = waiting.pop()
            node = nodes[visit.index]
            if visit.index in seen:
                raise InputError(f"node {visit.index} is its own ancestor, or has two parents")
            seen.add(visit.index)
            suffix = (found := _SUFFIX.search(node.name)) and found[1].lower()
            if suffix in _LEFT_OUT or visit.index in self._joints or node.skin is not None:
                continue
            if moves(node):
                self._lose("bodies that move are left out", node)
                continue
            visit.to_map = visit.to_map @ _local(node)
            visit.is_marked |= bool(suffix)
            yield visit
            waiting += (
                _Visit(child, visit.to_map, visit.is_marked, node)
                for child in reversed(node.children)
            )

    def _take(self, visit: _Visit, node: Node) -> None:
        body, kind = body_of(node), kind_of([node.name], _extras(node))
        if "trigger" in body and "nodes" not in (body["trigger"] or ()):
            self._add_trigger(visit, node)
        elif (shape := shape_of(node, "collider")) is not None:
            self._add_collider(visit, shape)
        if node.mesh is not None:
            if "trigger" not in body_of(visit.parent or node):  # else it only shows the area
                self._take_mesh(visit, node, self._document.triangles(node.mesh), kind)
        elif body or node.camera is not None or "KHR_lights_punctual" in node.extensions:
            return
        elif kind is None and visit.is_marked and not node.children:
            self._lose("empties that are named as colliding have no shape, and are left out", node)
        elif kind in ("area", "warp") and (kind == "warp" or not node.children):
            self._add_place(node, kind, visit.to_map, CUBE)
        elif kind == "spawn" or (node.name and not node.children and (kind or _is_moved(node))):
            self._add_place(node, kind or "point", visit.to_map, np.zeros((1, 3)))

    def _take_mesh(self, visit: _Visit, node: Node, own: F64, kind: Kind | None) -> None:
        """A mesh that is named as a place is one if it could not well be scenery."""
        properties = _extras(node)
        if kind and len(own):
            corners = own.reshape(-1, 3)
            is_small = np.ptp(_moved(corners, visit.to_map), axis=0).max() <= _MARKER_CM_MAX
            is_place = {
                "area": len(own) <= 12,
                "warp": any(warp_end(node.name, properties)),
            }.get(kind, is_small)
            if not visit.is_marked and (is_place or kind_of((), properties)):
                self._add_place(node, kind, visit.to_map, corners)
                return
        collides = lookup(properties, "collision", "collides")
        if collides is None or is_on(collides):
            if "convcol" in node.name.lower() and visit.is_marked:
                own = hull(own.reshape(-1, 3))
            group = self._marked if visit.is_marked or collides else self._unmarked
            group += self._placed(own, visit.to_map @ self._instances(node, len(own)))

    def _placed(self, own: F64, transforms: F64 | list[F64]) -> list[F64]:
        self._count += len(own) * len(transforms)
        TRIANGLES.check("its meshes, with their copies", self._count)
        # A mirror turns a triangle's winding over, as does the change to the map's axes.
        copies = [_moved(own, one)[:, :: -1 if np.linalg.det(one) < 0 else 1] for one in transforms]
        return [np.concatenate([own[:0], *copies])]

    def _instances(self, node: Node, triangles_each: int) -> F64:
        given = node.extensions.get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
        parts = [
            self._document.values(given[key], len(rest))
            if key in given
            else np.array([rest], float)
            for key, rest in (
                ("TRANSLATION", (0, 0, 0)),
                ("ROTATION", (0, 0, 0, 1)),
                ("SCALE", (1, 1, 1)),
            )
        ]
        TRIANGLES.check("its meshes' copies", max(map(len, parts)) * max(triangles_each, 10))
        return _composed(*parts) if given else np.eye(4)[None]

    def _add_collider(self, visit: _Visit, shape: int) -> None:
        own = self._shapes.triangles(shape)
        self._bodies += self._placed(own, [visit.to_map])
        if not len(own):
            self._lose("collision shapes of a kind that glTF lacks are left out", visit.parent)

    def _add_trigger(self, visit: _Visit, node: Node) -> None:
        """Godot's Area3D has the name, and its child the shape."""
        named = visit.parent if visit.parent and "trigger" in body_of(visit.parent) else node
        kind = kind_of([named.name], _extras(named)) or "area"
        shape = self._shapes.of_trigger(visit.index)
        if shape is not None and len(corners := self._shapes.triangles(shape).reshape(-1, 3)):
            self._add_place(named, kind, visit.to_map, corners, self._shapes.is_round(shape))
            return
        self._add_place(named, kind, visit.to_map, np.zeros((1, 3)))
        if kind in ("area", "warp") and not lookup(_extras(named), "radius_cm"):
            self._lose(
                "areas whose shapes the file lacks have a radius of 1 m, unless they have the"
                " property radius_cm",
                named,
            )

    def _lose(self, what: str, node: Node | None) -> None:
        self._losses.setdefault(what, []).append(node.name if node else "")

    def _add_place(
        self, node: Node, kind: Kind, to_map: F64, corners: F64, is_round: bool = False
    ) -> None:
        points = _moved(corners, to_map)
        (x, y, z), (width, depth, _) = (points.min(0) + points.max(0)) / 2, np.ptp(points, axis=0)
        radius_cm = lookup(_extras(node), "radius_cm") or (is_round and max(width, depth) / 2)
        place = Place(
            node.name,
            float(x),
            float(y),
            z=float(z),
            radius_cm=round(float(radius_cm)),
            size_cm=(0, 0) if radius_cm else (round(width), round(depth)),
            properties=_extras(node),
        )
        self.places.add(place, kind)


def _extras(node: Node) -> dict[str, Any]:
    return node.extras if isinstance(node.extras, dict) else {}


def _is_moved(node: Node) -> bool:
    """Godot exports every node, and those that are not in space stay at their parent's origin."""
    return bool(node.matrix or any(node.translation))


def _local(node: Node) -> F64:
    if node.matrix:
        return np.array(node.matrix).reshape(4, 4).T
    parts = (np.array([part], float) for part in (node.translation, node.rotation, node.scale))
    return np.asarray(_composed(*parts)[0])


def _composed(translations: F64, rotations: F64, scales: F64) -> F64:
    matrices = np.tile(np.eye(4), (max(len(translations), len(rotations), len(scales)), 1, 1))
    matrices[:, :3, :3] = Rotation.from_quat(rotations).as_matrix() * scales[:, None]
    matrices[:, :3, 3] = translations
    return matrices


def _moved(points: F64, transform: F64) -> F64:
    return points @ transform[:3, :3].T + transform[:3, 3]


def _plan_area(triangles: F64) -> float:
    return float(np.abs(normals_of(triangles)[:, 2]).sum())
