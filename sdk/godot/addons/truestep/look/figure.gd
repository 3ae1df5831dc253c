class_name TruestepFigure
extends MeshInstance3D
## A plain stand-in for an actor that has no scene: a capsule in its kind's colour, with a visor.

const _COLOURS: Array[Color] = [
	Color("3f7fd9"), Color("c8503c"), Color("e0b341"), Color("7d6f9e"), Color("7a5233")
]
const _HEIGHT := 1.8
const _RADIUS := 0.35

static var _meshes: Dictionary[int, Mesh] = {}


func _init(status: TruestepStatus = TruestepStatus.new()) -> void:
	var kind := mini(status.kind, _COLOURS.size() - 1)
	if kind not in _meshes:
		_meshes[kind] = _mesh_of(kind)
	mesh = _meshes[kind]
	if kind >= Truestep.Kind.STONE and status.radius_cm:
		var widening := status.radius_cm / Truestep.CM / _RADIUS
		scale = Vector3(widening, 1.5, widening)


static func _mesh_of(kind: int) -> Mesh:
	var body := CapsuleMesh.new()
	body.radius = _RADIUS
	body.height = _HEIGHT
	body.radial_segments = 16
	body.rings = 4
	var whole := ArrayMesh.new()
	_add(whole, body, Vector3(0, _HEIGHT / 2, 0), _COLOURS[kind])
	if kind < Truestep.Kind.STONE:
		var visor := BoxMesh.new()
		visor.size = Vector3(0.44, 0.14, 0.2)
		_add(whole, visor, Vector3(0, 1.45, 0.28), Color("20242c"))
	return whole


static func _add(whole: ArrayMesh, part: Mesh, at: Vector3, colour: Color) -> void:
	var material := StandardMaterial3D.new()
	material.albedo_color = colour
	var builder := SurfaceTool.new()
	builder.append_from(part, 0, Transform3D(Basis(), at))
	builder.set_material(material)
	builder.commit(whole)
