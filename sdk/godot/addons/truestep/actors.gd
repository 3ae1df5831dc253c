class_name TruestepActors
extends Node3D
## Shows the other actors in view, each as a scene of your choosing.
##
## A scene whose root is a [TruestepActor] is used as it is. Any other becomes the child of one.

## An actor has come into view, and is in the tree.
signal actor_entered(actor: TruestepActor)
## An actor has gone out of view, and is about to be freed.
signal actor_exited(actor: TruestepActor)

## Where the actors come from.
@export var connection: TruestepConnection
## The scene for each race that has its own.
@export var scenes_by_race: Dictionary[int, PackedScene] = {}
## The scene for the other actors of each kind. A kind with none is shown as a plain figure.
@export var scenes_by_kind: Dictionary[Truestep.Kind, PackedScene] = {}

## The actors shown, by id.
var actors: Dictionary[int, TruestepActor] = {}

var _shown_ms := 0.0


func _ready() -> void:
	if not connection:
		push_error("Truestep: %s has no connection" % get_path())
		set_process(false)
		return
	var sight := connection.session.sight
	sight.entered.connect(_on_entered)
	sight.exited.connect(_on_exited)
	for status: TruestepStatus in sight.actors.values():
		_on_entered(status)


func _process(_delta: float) -> void:
	var now_ms := connection.server_ms()
	var delta := maxf(0, now_ms - _shown_ms) / 1000
	_shown_ms = now_ms
	for actor: TruestepActor in actors.values():
		actor.move_to(_feet_of(actor.status), actor.status.heading, delta)


## The scene for an actor; null for a plain figure. Override it to choose in another way.
func scene_for(status: TruestepStatus) -> PackedScene:
	return scenes_by_race.get(status.race, scenes_by_kind.get(status.kind))


func _feet_of(status: TruestepStatus) -> Vector3:
	var point := status.point_cm_at(_shown_ms, connection.session.platformer.gravity_cm_s2)
	var feet := Truestep.to_godot(point.x + 0.5, point.y + 0.5, point.z)
	if not status.has_body:
		feet.y = connection.ground.height_at(feet, feet.y)
	elif status.airborne:  # Word of its landing comes a network delay late.
		var floor_y := connection.ground.height_at(feet)
		if floor_y <= status.point_cm.z / Truestep.CM:
			feet.y = maxf(feet.y, floor_y)
	return feet


func _on_entered(status: TruestepStatus) -> void:
	var scene := scene_for(status)
	var look := scene.instantiate() if scene else TruestepFigure.new(status)
	var actor := look as TruestepActor
	if not actor:
		actor = TruestepActor.new()
		actor.add_child(look)
	actor.name = "Actor%d" % status.id
	actor.status = status
	actor.move_to(_feet_of(status), status.heading, 0)
	actors[status.id] = actor
	status.reported.connect(_on_reported.bind(status.id))
	add_child(actor)
	actor_entered.emit(actor)
	actor.announce()


func _on_reported(id: int) -> void:
	actors[id].jump_to(_feet_of(actors[id].status))


func _on_exited(status: TruestepStatus) -> void:
	var actor := actors[status.id]
	actors.erase(status.id)
	actor_exited.emit(actor)
	actor.queue_free()
