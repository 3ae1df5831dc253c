extends RefCounted
## Joins coloured primitives into one faceted mesh. A colour's lack of alpha makes it glow.

enum Form { BOX, BALL, CONE, DRUM, ROOF, SPIKE }

const PAINT := preload("paint.tres")

## The corners and the normals of each form, which fills a cube of 1 m.
static var _forms: Dictionary[Form, Array] = {}

## What is added is moved by this.
var place := Transform3D.IDENTITY

var _corners := PackedVector3Array()
var _normals := PackedVector3Array()
var _colours := PackedColorArray()


func add(form: Form, at: Vector3, size: Vector3, colour: Color, turn := Vector3.ZERO) -> void:
	if form not in _forms:
		_forms[form] = _facets_of(_primitive(form))
	var whole := place * Transform3D(Basis.from_euler(turn) * Basis.from_scale(size), at)
	var corners: PackedVector3Array = _forms[form][0]
	var normals: PackedVector3Array = _forms[form][1]
	var colours := PackedColorArray()
	colours.resize(corners.size())
	colours.fill(colour)
	_corners.append_array(whole * corners)
	_normals.append_array(Transform3D(whole.basis.inverse().transposed()) * normals)
	_colours.append_array(colours)


func box(at: Vector3, size: Vector3, colour: Color, turn := Vector3.ZERO) -> void:
	add(Form.BOX, at, size, colour, turn)


func ball(at: Vector3, size: Vector3, colour: Color, turn := Vector3.ZERO) -> void:
	add(Form.BALL, at, size, colour, turn)


func spike(at: Vector3, size: Vector3, colour: Color, turn := Vector3.ZERO) -> void:
	add(Form.SPIKE, at, size, colour, turn)


## A cone that stands on a point.
func cone(foot: Vector3, width: float, height: float, colour: Color) -> void:
	add(Form.CONE, foot + Vector3.UP * height / 2, Vector3(width, height, width), colour)


## A cylinder that stands on a point.
func drum(foot: Vector3, width: float, height: float, colour: Color) -> void:
	add(Form.DRUM, foot + Vector3.UP * height / 2, Vector3(width, height, width), colour)


## Hands over all that has been added, and starts again. Null if that is nothing.
func take_mesh() -> Mesh:
	if _corners.is_empty():
		return null
	var arrays := []
	arrays.resize(Mesh.ARRAY_MAX)
	arrays[Mesh.ARRAY_VERTEX] = _corners
	arrays[Mesh.ARRAY_NORMAL] = _normals
	arrays[Mesh.ARRAY_COLOR] = _colours
	var mesh := ArrayMesh.new()
	mesh.add_surface_from_arrays(Mesh.PRIMITIVE_TRIANGLES, arrays)
	mesh.surface_set_material(0, PAINT)
	_corners.clear()
	_normals.clear()
	_colours.clear()
	return mesh


## [method take_mesh], as a new child of a node.
func attach(parent: Node3D, at := Vector3.ZERO) -> MeshInstance3D:
	var part := MeshInstance3D.new()
	part.mesh = take_mesh()
	part.position = at
	parent.add_child(part)
	return part


static func _primitive(form: Form) -> Mesh:
	if form == Form.BOX:
		return BoxMesh.new()
	if form == Form.ROOF:
		return PrismMesh.new()
	if form == Form.BALL:
		var sphere := SphereMesh.new()
		sphere.radial_segments = 8
		sphere.rings = 4
		return sphere
	var cylinder := CylinderMesh.new()
	cylinder.height = 1
	cylinder.rings = 0
	cylinder.top_radius = 0.5 if form == Form.DRUM else 0.0
	cylinder.radial_segments = {Form.DRUM: 12, Form.CONE: 9, Form.SPIKE: 4}[form]
	cylinder.cap_bottom = form != Form.SPIKE
	return cylinder


static func _facets_of(mesh: Mesh) -> Array:
	var faces := mesh.get_faces()
	var corners := PackedVector3Array()
	var normals := PackedVector3Array()
	for at: int in range(0, faces.size(), 3):
		var normal := Plane(faces[at], faces[at + 1], faces[at + 2]).normal
		if normal:
			corners.append_array(faces.slice(at, at + 3))
			normals.append_array([normal, normal, normal])
	return [corners, normals]
