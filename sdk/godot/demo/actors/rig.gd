extends Node3D
## The model of a player or a monster, by its race, with the parts that move.

enum Race { PLAYER = 0, WOLF = 101, BOAR = 102, SKELETON = 201, LICH = 202 }

const Kit := preload("../kit.gd")

const _SKIN := Color("f2c49b")
const _LEATHER := Color("5c3d2a")
const _STEEL := Color("dbe3ec")
const _GOLD := Color("f0c24a")
const _BONE := Color("ebe5d0")
const _DARK := Color("22202b")
const _FORWARD := Vector3(PI / 2, 0, 0)

## They swing as it walks, every other one in step.
var limbs: Array[Node3D] = []
## What it attacks with: a sword arm, or a head.
var striker: Node3D
## A tail or a cape.
var tail: Node3D
## Where its name plate goes.
var height := 2.1

var _kit := Kit.new()


func _init(race: int, actor_name: String) -> void:
	match race:
		Race.WOLF:
			_wolf()
		Race.BOAR:
			_boar()
		Race.SKELETON:
			_skeleton()
		Race.LICH:
			_lich()
		_:
			_hero(Color.from_hsv(actor_name.md5_buffer()[0] / 256.0, 0.68, 0.85))


func _hero(cloth: Color) -> void:
	_kit.drum(Vector3.UP * 0.55, 0.56, 0.68, cloth)
	_kit.drum(Vector3.UP * 0.72, 0.59, 0.1, _LEATHER)
	_kit.ball(Vector3.UP * 1.47, Vector3.ONE * 0.56, _SKIN)
	_kit.ball(Vector3(0, 1.57, -0.05), Vector3(0.62, 0.52, 0.62), _STEEL)
	_kit.ball(Vector3(0, 1.86, -0.14), Vector3(0.12, 0.26, 0.5), cloth.lightened(0.2))
	for side: int in [-1, 1]:
		_kit.box(Vector3(side * 0.1, 1.44, 0.24), Vector3(0.06, 0.1, 0.05), _DARK)
		_kit.ball(Vector3(side * 0.34, 1.18, 0), Vector3(0.3, 0.22, 0.3), _STEEL)
	_kit.attach(self)
	_kit.box(Vector3.DOWN * 0.42, Vector3(0.56, 0.84, 0.04), cloth.darkened(0.3))
	tail = _kit.attach(self, Vector3(0, 1.22, -0.27))
	_legs(0.19, _LEATHER)
	_kit.add(
		Kit.Form.DRUM,
		Vector3(0.13, -0.3, 0.05),
		Vector3(0.6, 0.07, 0.6),
		cloth,
		Vector3.BACK * PI / 2
	)
	_kit.ball(Vector3(0.17, -0.3, 0.05), Vector3(0.12, 0.22, 0.22), _GOLD)
	_arms(0.16, _SKIN, _STEEL)


func _skeleton() -> void:
	_kit.drum(Vector3.UP * 0.6, 0.1, 0.7, _BONE)
	for rib: int in 4:
		_kit.drum(Vector3.UP * (0.62 + 0.17 * rib), 0.32 + 0.07 * rib, 0.07, _BONE)
	_skull(Color("ff5a3c00"))
	_legs(0.09, _BONE)
	_arms(0.08, _BONE, Color("9c8a78"))


func _lich() -> void:
	var flame := Color("7dffc400")
	_kit.cone(Vector3.UP * 0.1, 1.15, 1.6, Color("54308a"))
	_kit.ball(Vector3.UP * 1.17, Vector3(0.95, 0.3, 0.5), Color("3a2063"))
	for point: int in 6:
		var at := Vector3(0.19, 1.8, 0).rotated(Vector3.UP, point * TAU / 6)
		_kit.spike(at, Vector3(0.14, 0.34, 0.14), Color(_GOLD, 0.6))
	_skull(flame)
	_arms(0.12, _BONE, flame)
	scale *= 1.7
	height = 3.6


## Finishes the trunk with a skull.
func _skull(eyes: Color) -> void:
	_kit.ball(Vector3.UP * 1.5, Vector3.ONE * 0.5, _BONE)
	_kit.box(Vector3(0, 1.3, 0.08), Vector3(0.24, 0.14, 0.24), _BONE)
	for side: int in [-1, 1]:
		_kit.box(Vector3(side * 0.1, 1.5, 0.2), Vector3.ONE * 0.1, eyes)
	_kit.attach(self)


func _legs(width: float, colour: Color) -> void:
	var kit := Kit.new()
	for side: int in [-1, 1]:
		kit.box(Vector3.DOWN * 0.3, Vector3(width, 0.6, width), colour)
		kit.box(Vector3(0, -0.55, 0.06), Vector3(width + 0.03, 0.14, 0.3), colour.darkened(0.2))
		limbs.append(kit.attach(self, Vector3(side * 0.14, 0.62, 0)))


## The left arm holds whatever has been added to the kit, and the right a sword.
func _arms(width: float, colour: Color, blade: Color) -> void:
	_kit.box(Vector3.DOWN * 0.24, Vector3(width, 0.5, width), colour)
	limbs.append(_kit.attach(self, Vector3(0.37, 1.15, 0)))
	_kit.box(Vector3.DOWN * 0.24, Vector3(width, 0.5, width), colour)
	_kit.place = Transform3D(Basis(Vector3.RIGHT, -0.45), Vector3.DOWN * 0.45)
	_kit.box(Vector3.BACK * 0.14, Vector3(0.07, 0.34, 0.06), _GOLD)
	_kit.box(Vector3.BACK * 0.55, Vector3(0.04, 0.13, 0.8), blade)
	_kit.spike(Vector3.BACK * 1.03, Vector3(0.04, 0.18, 0.13), blade, _FORWARD)
	striker = _kit.attach(self, Vector3(-0.37, 1.15, 0))


func _wolf() -> void:
	var fur := Color("747b8c")
	var pale := Color("dcdad6")
	_kit.ball(Vector3(0, 0.78, -0.2), Vector3(0.52, 0.54, 1.3), fur)
	_kit.ball(Vector3(0, 0.84, 0.3), Vector3(0.68, 0.74, 0.8), fur.darkened(0.18))
	_kit.ball(Vector3(0, 0.72, 0.48), Vector3(0.48, 0.56, 0.5), pale)
	_kit.attach(self)
	_kit.ball(Vector3.BACK * 0.15, Vector3(0.5, 0.44, 0.5), fur)
	_kit.box(Vector3(0, -0.06, 0.46), Vector3(0.2, 0.17, 0.36), pale)
	_kit.box(Vector3(0, 0, 0.64), Vector3(0.11, 0.09, 0.07), _DARK)
	_face(fur.darkened(0.3), Color("ffd23c00"), Vector3(0, 1.08, 0.6))
	_kit.ball(Vector3.FORWARD * 0.32, Vector3(0.22, 0.22, 0.75), fur)
	_kit.ball(Vector3.FORWARD * 0.64, Vector3(0.15, 0.15, 0.3), pale)
	tail = _kit.attach(self, Vector3(0, 0.88, -0.75))
	_four_legs(Vector3(0.17, 0.68, 0.42), fur)


func _boar() -> void:
	var coat := Color("7a5238")
	_kit.ball(Vector3.UP * 0.75, Vector3(1, 0.95, 1.7), coat)
	for bristle: int in 5:
		var at := Vector3(0, 1.28 - 0.04 * bristle, 0.4 - 0.22 * bristle)
		_kit.spike(at, Vector3(0.16, 0.36, 0.34), coat.darkened(0.5))
	_kit.attach(self)
	_kit.ball(Vector3.BACK * 0.08, Vector3(0.66, 0.62, 0.66), coat.darkened(0.12))
	_kit.box(Vector3(0, -0.1, 0.44), Vector3(0.28, 0.22, 0.26), Color("d69a88"))
	for side: int in [-1, 1]:
		_kit.spike(Vector3(side * 0.21, 0, 0.48), Vector3(0.1, 0.4, 0.1), _BONE, _FORWARD / 4)
	_face(coat, Color("ff5a3c00"), Vector3(0, 0.75, 0.75))
	_four_legs(Vector3(0.27, 0.5, 0.42), coat.darkened(0.3))


## Finishes a beast's head with ears and eyes.
func _face(ears: Color, eyes: Color, neck: Vector3) -> void:
	for side: int in [-1, 1]:
		_kit.spike(Vector3(side * 0.15, 0.32, 0.08), Vector3(0.2, 0.3, 0.13), ears)
		_kit.box(Vector3(side * 0.12, 0.08, 0.33), Vector3.ONE * 0.07, eyes)
	striker = _kit.attach(self, neck)
	height = 1.7


func _four_legs(hip: Vector3, colour: Color) -> void:
	for corner: Vector3 in [Vector3.ONE, Vector3(-1, 1, 1), Vector3(-1, 1, -1), Vector3(1, 1, -1)]:
		_kit.box(Vector3.DOWN * hip.y / 2, Vector3(0.15, hip.y, 0.17), colour)
		limbs.append(_kit.attach(self, hip * corner))
