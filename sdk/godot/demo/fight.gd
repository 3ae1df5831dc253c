extends Node3D
## Chooses the target, uses the skills, and shows the bolts that anybody casts.

const Kit := preload("kit.gd")

## The input actions, which but for the sword are also the game's topics.
const SKILLS: Array[String] = ["sword", "shoot", "paralyse", "stealth"]
const TARGET_REACH_M := 20.0
const SWORD_S := 0.45

const _BOLTS: Dictionary[String, Color] = {
	"shoot": Color("ffd97000"), "paralyse": Color("70d8ff00")
}
const _BOLT_S := 0.2

@export var player: TruestepPlayer
@export var others: TruestepActors

## The monster that skills are used on; null if none is near.
var target: TruestepActor

var _chosen := false
## When each skill was last used, and when it can be again, in seconds.
var _cooldowns: Dictionary[String, Vector2] = {}
var _kit := Kit.new()
var _marker: Node3D


func _ready() -> void:
	for dash: int in 10:
		_kit.place = Transform3D(Basis(Vector3.UP, dash * TAU / 10))
		_kit.box(Vector3.BACK * 1.15, Vector3(0.5, 0.12, 0.09), Color("ff6a4a20"))
	_kit.place = Transform3D.IDENTITY
	_marker = _kit.attach(self)
	player.connection.message_received.connect(_on_message)
	others.actor_entered.connect(_watch)
	others.actor_exited.connect(_on_actor_exited)
	_watch(player)


func _process(delta: float) -> void:
	var monsters := _monsters_in_reach()
	_chosen = _chosen and target in monsters
	if not _chosen:
		target = monsters[0] if monsters else null
	_marker.visible = target != null
	if target:
		_marker.position = target.position + Vector3.UP * 0.05
		_marker.rotation.y += delta


func _unhandled_input(event: InputEvent) -> void:
	for skill: String in SKILLS:
		if event.is_action_pressed(skill):
			use(skill)
			get_viewport().set_input_as_handled()
	if event.is_action_pressed("next_target") and target:
		var monsters := _monsters_in_reach()
		target = monsters[(monsters.find(target) + 1) % monsters.size()] if monsters else null
		_chosen = true


func use(skill: String) -> void:
	if cooldown_left(skill) > 0 or not player.connection.is_playing():
		return
	if target and skill != "stealth":
		player.face(target.position)
	if skill == "sword":
		player.act(Truestep.Action.ATTACK)
		_cool(skill, SWORD_S)
	else:
		player.connection.send(skill, target.status.id if target else 0)


## The part of a skill's cooldown that is left, from 1 to 0.
func cooldown_left(skill: String) -> float:
	var span: Vector2 = _cooldowns.get(skill, Vector2(-1, 0))
	return clampf(inverse_lerp(span.y, span.x, Truestep.local_ms() / 1000), 0, 1)


func _cool(skill: String, seconds: float) -> void:
	_cooldowns[skill] = Vector2(0, seconds) + Vector2.ONE * Truestep.local_ms() / 1000


## The living ones, nearest first.
func _monsters_in_reach() -> Array:
	var away := func(actor: Node3D) -> float: return actor.position.distance_to(player.position)
	var monsters := []
	for actor: TruestepActor in others.actors.values():
		var alive: bool = (
			actor.status.kind == Truestep.Kind.MONSTER and actor.props.get("hp", 0) > 0
		)
		if alive and away.call(actor) <= TARGET_REACH_M:
			monsters.append(actor)
	monsters.sort_custom(func(a: Node3D, b: Node3D) -> bool: return away.call(a) < away.call(b))
	return monsters


func _watch(actor: TruestepActor) -> void:
	actor.message_received.connect(_on_actor_message.bind(actor))


func _on_actor_exited(actor: TruestepActor) -> void:
	if actor == target:
		target = null


func _on_message(topic: String, data: Variant) -> void:
	if topic == "cooldown":
		_cool(data.skill, data.seconds)


func _on_actor_message(topic: String, data: Variant, caster: TruestepActor) -> void:
	if topic != "cast" or data.target not in others.actors:
		return
	var goal := others.actors[data.target].position + Vector3.UP * 0.8
	_kit.ball(Vector3.ZERO, Vector3(0.16, 0.16, 1.5), _BOLTS[data.skill])
	var bolt := _kit.attach(self)
	bolt.look_at_from_position(caster.position + Vector3(0.01, 1.2, 0), goal)
	var flight := bolt.create_tween()
	flight.tween_property(bolt, "position", goal, _BOLT_S)
	flight.tween_callback(bolt.queue_free)
