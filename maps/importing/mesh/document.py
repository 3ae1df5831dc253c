"""A glTF 2 file: the parts of its JSON that bear on collision, and its meshes as triangles."""

import base64
import struct
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....errors import InputError
from ....kernel import F64
from ...formats.text import decode, read_bytes
from ..level import TRIANGLES

FILE_BYTES_MAX = 512 << 20
"""Of a file, and of all the buffers that are read beside it."""

Count = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPRESSIONS = {
    "KHR_draco_mesh_compression": "Draco",
    "EXT_meshopt_compression": "meshopt",
    "KHR_meshopt_compression": "meshopt",
}
_LIST, _STRIP, _FAN = 4, 5, 6


class _Part(msgspec.Struct, rename="camel", kw_only=True):
    name: str = ""
    extras: Any = None
    extensions: dict[str, Any] = {}


class Node(_Part):
    children: list[Count] = []
    mesh: Count | None = None
    skin: Count | None = None
    camera: Count | None = None
    matrix: Annotated[list[float], msgspec.Meta(min_length=16, max_length=16)] | None = None
    translation: tuple[float, float, float] = (0, 0, 0)
    rotation: tuple[float, float, float, float] = (0, 0, 0, 1)
    scale: tuple[float, float, float] = (1, 1, 1)


class _Primitive(_Part):
    attributes: dict[str, Count]
    indices: Count | None = None
    mode: int = _LIST


class _Mesh(_Part):
    primitives: list[_Primitive] = []


class _Stored(_Part, kw_only=True):
    buffer_view: Count | None = None
    byte_offset: Count = 0
    component_type: Literal[5120, 5121, 5122, 5123, 5125, 5126] = 5126


class _Sparse(_Part):
    count: Count
    indices: _Stored
    values: _Stored


class _Accessor(_Stored):
    count: Count
    normalized: bool = False
    sparse: _Sparse | None = None


class _View(_Part):
    buffer: Count
    byte_length: Count
    byte_offset: Count = 0
    byte_stride: Count = 0


class _Buffer(_Part):
    uri: str | None = None


class _Group(_Part):
    nodes: list[Count] = []
    joints: list[Count] = []


class _Root(_Part):
    asset: dict[str, Any]
    extensions_required: list[str] = []
    scene: Count = 0
    scenes: list[_Group] = []
    skins: list[_Group] = []
    nodes: list[Node] = []
    meshes: list[_Mesh] = []
    accessors: list[_Accessor] = []
    buffer_views: list[_View] = []
    buffers: list[_Buffer] = []


class Document:
    """A damaged file raises ValueError, or LookupError where it names a part that it lacks."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._folder, self._bytes_left = path.parent, FILE_BYTES_MAX
        self._buffers: dict[int, memoryview] = {}
        self._triangles: dict[int, F64] = {}
        text, self._binary = _chunks(data)
        try:
            self.root = msgspec.json.decode(decode(text).strip("\ufeff\0"), type=_Root)
        except msgspec.DecodeError as error:
            raise InputError(f"is not a glTF 2 scene: {error}") from None
        if not str(self.root.asset.get("version")).startswith("2"):
            raise InputError("is not of glTF version 2")
        for extension in self.root.extensions_required:
            if name := _COMPRESSIONS.get(extension):
                raise InputError(f"uses {name} compression; export it again without compression")

    def triangles(self, mesh: int) -> F64:
        """A mesh in its own space. Points and lines are left out."""
        if mesh not in self._triangles:
            parts, count = [np.empty((0, 3, 3))], 0
            for primitive in self.root.meshes[mesh].primitives:
                if primitive.mode in (_LIST, _STRIP, _FAN) and "POSITION" in primitive.attributes:
                    parts.append(self._primitive(primitive))
                    count += len(parts[-1])
                    TRIANGLES.check("its meshes", count)
            self._triangles[mesh] = np.concatenate(parts)
        return self._triangles[mesh]

    def _primitive(self, primitive: _Primitive) -> F64:
        points = self.values(primitive.attributes["POSITION"], 3)
        order = np.arange(len(points))
        if primitive.indices is not None:
            order = self.values(primitive.indices, 1).astype(np.int64).ravel()
        if primitive.mode == _LIST:
            return points[order[: len(order) // 3 * 3].reshape(-1, 3)]
        at = np.arange(len(order) - 2)
        strip = [at, at + 1 + at % 2, at + 2 - at % 2]
        corners = strip if primitive.mode == _STRIP else [0 * at, at + 1, at + 2]
        return points[order[np.stack(corners, 1)]]

    def values(self, index: int, width: int) -> F64:
        """An accessor's rows."""
        accessor = self.root.accessors[index]
        TRIANGLES.check("its meshes", accessor.count // 3)
        kind = np.dtype(_COMPONENTS[accessor.component_type])
        values = np.zeros((accessor.count, width))
        if accessor.buffer_view is not None:
            values[:] = self._stored(accessor, kind, values.shape)
        if sparse := accessor.sparse:
            index_kind = np.dtype(_COMPONENTS[sparse.indices.component_type])
            count = min(sparse.count, accessor.count)
            rows = self._stored(sparse.indices, index_kind, (count, 1)).ravel()
            values[rows] = self._stored(sparse.values, kind, (count, width))
        return values / np.iinfo(kind).max if accessor.normalized else values

    def _stored(self, stored: _Stored, kind: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        view = self.root.buffer_views[stored.buffer_view or 0]
        data = self._buffer(view.buffer)[view.byte_offset :][: view.byte_length]
        row_bytes = shape[1] * kind.itemsize
        stride = view.byte_stride or row_bytes
        if stored.byte_offset + (shape[0] - 1) * stride + row_bytes > len(data):
            raise InputError("is cut short: an accessor reaches past the end of its buffer")
        return np.ndarray(shape, kind, data, stored.byte_offset, (stride, kind.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            uri = self.root.buffers[index].uri
            if uri is None:
                data = self._binary
            elif uri.startswith("data:"):
                data = memoryview(base64.b64decode(uri.partition(",")[2]))
            elif (path := self._folder / unquote(uri)).is_file():
                data = memoryview(read_bytes(path, self._bytes_left))
                self._bytes_left -= len(data)
            else:
                raise InputError(f"its buffer {uri[:200]!r} is not a file beside it")
            self._buffers[index] = data
        return self._buffers[index]


def _chunks(data: bytes) -> tuple[bytes, memoryview]:
    """A file's JSON, and the binary chunk that a .glb file has."""
    if data[:4] != b"glTF":
        return data, memoryview(b"")
    if len(data) < 20 or int.from_bytes(data[8:12], "little") > len(data):
        raise InputError(f"is cut short at {len(data):,} bytes")
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    return data[20:end], memoryview(data)[end + 8 :]
