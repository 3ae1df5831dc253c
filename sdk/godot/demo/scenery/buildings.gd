extends RefCounted
## Makes houses, walls and towers of a chunk's collision shapes, going by their form and size.

const Kit := preload("../kit.gd")

const _WORDS := TruestepChunk.SHAPE_WORDS
const _STONE := Color("9c9488")
const _TIMBER := Color("64432e")
const _LAMPLIGHT := Color("ffd27a50")
const _PLASTERS: Array[Color] = [Color("c9bb9b"), Color("c7a97c"), Color("bdb7ab")]
const _ROOFS: Array[Color] = [Color("b8503a"), Color("cc7440"), Color("4d6c96"), Color("9c4440")]

var _kit := Kit.new()
var _shapes: PackedInt32Array
var _luck := 0


## Adds those whose middles lie in a plot to the chunk's node.
func build(node: Node3D, chunk: TruestepChunk, plot: Rect2) -> void:
	_shapes = chunk.shapes
	var at := 0
	while at < _shapes.size():
		var across := _across_block(at)
		var middle := _vector(at + 1) + across
		if plot.has_point(Vector2(middle.x, middle.z)):
			var axes: Array[Vector3] = [_vector(at + 4), across]
			if across.length() > axes[0].length():
				axes.reverse()
			var foot := middle + Vector3.DOWN * _half_height(at) - node.position
			_kit.place = Transform3D(Basis(Vector3.UP, atan2(-axes[0].z, axes[0].x)), foot)
			_luck = hash(middle)
			_add(_shapes[at], 2 * Vector3(axes[0].length(), _half_height(at), axes[1].length()))
		at += _WORDS * (_sides_of(at, across) if across else 1)
	_kit.attach(node)


func _vector(at: int) -> Vector3:
	return Truestep.to_godot(_shapes[at], _shapes[at + 1], _shapes[at + 2]) / Truestep.SUB


func _half_height(at: int) -> float:
	return absf(_vector(at + 7).y) + absf(_vector(at + 10).y)


## The way from a shape to the middle of the block whose first side it is; zero if it is none.
## A block has four rectangles in a row, or three where the chunk's edge cuts it.
func _across_block(at: int) -> Vector3:
	for next: int in range(at + _WORDS, mini(at + 3 * _WORDS, _shapes.size()), _WORDS):
		for across: Vector3 in [_vector(next + 4), -_vector(next + 4)]:
			if absf(across.dot(_vector(at + 4))) < 0.1 and _sides_of(at, across) >= 3:
				return across
	return Vector3.ZERO


## How many shapes in a row are sides of the block whose middle lies that way from the first.
func _sides_of(first: int, across: Vector3) -> int:
	var along := _vector(first + 4)
	var middle := _vector(first + 1) + across
	var sides := 0
	for at: int in range(first, mini(first + 4 * _WORDS, _shapes.size()), _WORDS):
		var out := _vector(at + 1) - middle
		var is_at := func(way: Vector3) -> bool: return out.distance_to(way) < 0.1
		var is_side := [along, -along, across, -across].any(is_at)
		if not is_side or _shapes[at] != TruestepChunk.Shape.RECTANGLE:
			break
		sides += 1
	return sides


func _add(shape: int, size: Vector3) -> void:
	if shape == TruestepChunk.Shape.SPHERE:
		_kit.ball(
			Vector3.UP * size.y / 2, Vector3.ONE * size.x * 1.05, Color("8d8d90"), size * _luck
		)
	elif shape == TruestepChunk.Shape.CYLINDER:
		(_tower if size.y > 3 else _well).call(size.x, size.y)
	elif not size.z:
		_fence(size)
	elif size.x > 5 * size.z:
		_wall(size)
	else:
		(_house if size.y > 3 else _stall).call(size)


func _house(size: Vector3) -> void:
	var plaster := _PLASTERS[_luck % _PLASTERS.size()]
	var rise := size.z * 0.5
	_kit.box(Vector3.UP * size.y / 2, size, plaster)
	_kit.box(Vector3.ZERO, Vector3(size.x + 0.2, 1.6, size.z + 0.2), _STONE.darkened(0.2))
	for y: float in [3.1, size.y - 0.1]:
		_kit.box(Vector3.UP * y, Vector3(size.x + 0.16, 0.24, size.z + 0.16), _TIMBER)
	var gable := Vector3(size.z, rise, size.x)
	_kit.add(Kit.Form.ROOF, Vector3.UP * (size.y + rise / 2), gable, plaster, Vector3.UP * PI / 2)
	_roof(size + Vector3(1.2, 0, 0), _ROOFS[(_luck >> 4) % _ROOFS.size()])
	_kit.box(Vector3(size.x * 0.3, size.y + rise * 0.8, 1), Vector3(0.9, rise, 0.9), _STONE)
	var house := _kit.place
	for side: int in 4:
		var face := Vector3(size.z, size.y, size.x) if side % 2 else size
		_kit.place = house.rotated_local(Vector3.UP, side * PI / 2)
		_kit.place = _kit.place.translated_local(Vector3.BACK * face.z / 2)
		_front(face.x, face.y, side % 2 == 0)


## Courses of tiles at 45 degrees, on top of a box of some size.
func _roof(size: Vector3, tiles: Color) -> void:
	var courses := ceili(size.z / 2 / 0.7) + 1
	for side: int in [-1, 1]:
		for course: int in courses:
			var out := 0.3 + 0.7 * course
			var at := Vector3(0, size.y + size.z / 2 - out + 0.15, side * out)
			var colour := tiles.darkened(0.08 * (course % 2))
			_kit.box(at, Vector3(size.x, 0.16, 1.15), colour, Vector3.RIGHT * side * 0.7)


func _front(width: float, height: float, has_door: bool) -> void:
	var bays := maxi(2, roundi(width / 2.7))
	for bay: int in bays + 1:
		var x := width * (float(bay) / bays - 0.5)
		_kit.box(Vector3(x, height / 2, 0), Vector3(0.26, height, 0.2), _TIMBER)
		x += width / bays / 2
		if has_door and bay == bays >> 1:
			_kit.box(Vector3(x, 1.2, 0), Vector3(1.4, 2.4, 0.34), Color("80502e"))
		elif bay < bays:
			_window(Vector3(x, 1.95, 0))
		if bay < bays and height > 5:
			_window(Vector3(x, 4.35, 0))


func _window(at: Vector3) -> void:
	_kit.box(at, Vector3(1.05, 1.15, 0.12), _TIMBER)
	for side: int in [-1, 1]:
		_kit.box(at + Vector3.RIGHT * side * 0.22, Vector3(0.36, 0.9, 0.16), _LAMPLIGHT)
	_kit.box(at + Vector3.DOWN * 0.66, Vector3(1.1, 0.2, 0.5), Color("55883c"))


func _wall(size: Vector3) -> void:
	_kit.box(Vector3.UP * (size.y / 2 - 1), size + Vector3.UP * 2, _STONE)
	for y: float in [0.3, size.y - 0.2]:
		_kit.box(Vector3.UP * y, Vector3(size.x + 0.1, 0.6, size.z + 0.3), _STONE.darkened(0.14))
	for merlon: int in int(size.x / 2) if size.y > 3 else 0:
		var x := 2 * merlon + 1 - size.x / 2
		_kit.box(Vector3(x, size.y + 0.4, 0), Vector3(1.1, 0.9, size.z), _STONE)
		if merlon % 5 == 2:
			_kit.box(Vector3(x, size.y - 2.2, 0), Vector3(1.2, 3, size.z + 0.1), _ROOFS[0])


func _tower(width: float, height: float) -> void:
	_kit.drum(Vector3.DOWN, width, height + 1, _STONE.lightened(0.06))
	for y: float in [0.0, height - 1.2]:
		_kit.drum(Vector3.UP * y, width + 0.6, 1.2, _STONE.darkened(0.14))
	_kit.cone(Vector3.UP * height, width + 2, width * 0.9, _ROOFS[2])
	var tip := height + width * 0.9
	_kit.drum(Vector3.UP * (tip - 0.5), 0.12, 2.4, _TIMBER)
	_kit.box(Vector3(0.8, tip + 1.4, 0), Vector3(1.6, 0.8, 0.05), _ROOFS[0])
	for turn: float in [0.0, PI / 2]:
		_kit.box(
			Vector3.UP * height * 0.68, Vector3(0.5, 1.4, width), _LAMPLIGHT, Vector3.UP * turn
		)


func _well(width: float, height: float) -> void:
	_kit.drum(Vector3.ZERO, width, height - 0.4, _STONE)
	_kit.drum(Vector3.ZERO, width - 0.7, height - 0.38, Color("3f86a8"))
	for side: int in [-1, 1]:
		_kit.drum(Vector3.RIGHT * side * (width / 2 - 0.2), 0.22, 3.8, _TIMBER)
	_roof(Vector3(width + 0.4, 3.2, 1.4), _ROOFS[0])


func _stall(size: Vector3) -> void:
	_kit.box(Vector3.UP * 0.45, Vector3(size.x, 0.9, size.z), _TIMBER.lightened(0.2))
	for stripe: int in 7:
		var x := size.x * (stripe - 3) / 6
		var cloth := _PLASTERS[0] if stripe % 2 else _ROOFS[_luck % _ROOFS.size()]
		var awning := Vector3(size.z + 0.8, 0.7, size.x / 6)
		_kit.add(Kit.Form.ROOF, Vector3(x, size.y + 0.3, 0), awning, cloth, Vector3.UP * PI / 2)
		if stripe % 6:
			_kit.ball(
				Vector3(x, 1, 0), Vector3(0.5, 0.4, 1.4), Color.from_hsv(stripe * 0.05, 0.7, 0.9)
			)
		else:
			_kit.drum(Vector3.RIGHT * x, 0.16, size.y, _TIMBER)


func _fence(size: Vector3) -> void:
	for post: int in 3:
		var x := size.x * (post - 1) / 2
		_kit.box(Vector3(x, size.y / 2, 0), Vector3(0.2, size.y, 0.2), _TIMBER)
		_kit.box(Vector3.UP * (size.y - 0.2 - 0.55 * post), Vector3(size.x, 0.16, 0.1), _TIMBER)
