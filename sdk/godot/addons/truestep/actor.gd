class_name TruestepActor
extends Node3D
## An actor in the scene, with its feet at the origin and its front along +Z.
##
## [TruestepActors] makes and moves one for each actor in view, and [TruestepPlayer] is the
## player's own. So one model scene serves both, if it listens to its parent.

## Its speed or its gates may have changed.
signal status_changed
## Gates have begun or ended. Both are masks of [enum Truestep.Gate].
signal gates_changed(begun: int, ended: int)
## It has attacked or used a skill: an [enum Truestep.Action], and a combo's motion or the like.
signal acted(action: int, argument: int)
## The game has set one of its properties, or removed it if the value is null. Those that it had
## already are announced once it is ready.
signal prop_changed(key: String, value: Variant)
## The game has broadcast a message about it.
signal message_received(topic: String, data: Variant)

## A jump in its position is eased in with this time constant.
@export_range(0, 1, 0.01, "suffix:s") var ease_time := 0.1
## A jump longer than this is shown at once.
@export_range(0, 100, 0.1, "suffix:m") var ease_distance_max := 10.0
## How fast it turns to its heading.
@export_range(1, 3600, 1, "radians_as_degrees", "suffix:°/s") var turn_speed := deg_to_rad(900)

## Its id, name, kind, race and all else that the server has said of it.
var status := TruestepStatus.new():
	set = _set_status
## How it moves, in metres a second and without the easing. Choose its animation by this.
var velocity := Vector3.ZERO
## A mask of [enum Truestep.Gate].
var gates: int:
	get:
		return status.gates
## Its properties, as the game has set them.
var props: Dictionary:
	get:
		return status.props

var _announced_gates := 0
var _offset := Vector3.ZERO
var _feet := Vector3.INF


## Emits the signals for the gates and the properties that it has now.
func announce() -> void:
	_on_status_changed()
	for key: Variant in props.keys():
		prop_changed.emit(str(key), props[key])


## Shows it at a place that it has reached by moving.
func move_to(feet: Vector3, heading: float, delta: float) -> void:
	if not _feet.is_finite():
		rotation.y = heading
	elif delta > 0:
		velocity = (feet - _feet) / delta
	_feet = feet
	_offset *= exp(-delta / ease_time) if ease_time > 0 else 0.0
	position = feet + _offset
	rotation.y = rotate_toward(rotation.y, heading, turn_speed * delta)


## Tells it that it is really elsewhere. It gets there smoothly, if that is near and [param eased].
func jump_to(feet: Vector3, eased: bool = true) -> void:
	var near := _feet.is_finite() and position.distance_to(feet) <= ease_distance_max
	_offset = position - feet if eased and near else Vector3.ZERO
	_feet = feet
	position = feet + _offset


func _set_status(next: TruestepStatus) -> void:
	status = next
	status.changed.connect(_on_status_changed)
	status.acted.connect(acted.emit)
	status.prop_changed.connect(prop_changed.emit)
	status.message_received.connect(message_received.emit)


func _on_status_changed() -> void:
	var before := _announced_gates
	_announced_gates = gates
	if gates != before:
		gates_changed.emit(gates & ~before, before & ~gates)
	status_changed.emit()
