extends Control
## Draws names, health bars and rising damage over the actors.

const SIGHT_M := 45.0
const NUMBERS_MAX := 40

const _NUMBER_MS := 900.0
const _BAR := Vector2(58, 6)
const _INK := Color("1a1620")
## By [enum Truestep.Kind]: players, monsters and the rest.
const _NAMES: Array[Color] = [Color("ffffff"), Color("ffd9b8"), Color("bdf0ff")]

var _player: TruestepPlayer
var _others: TruestepActors
## The place, text, colour and time of each, oldest first.
var _numbers: Array[Array] = []


func _process(_delta: float) -> void:
	queue_redraw()


func _draw() -> void:
	if not _player:
		return
	for actor: TruestepActor in _others.actors.values() + [_player]:
		var at := _on_screen(_top_of(actor))
		if at.is_finite() and not actor.gates & Truestep.Gate.DEAD:
			_draw_plate(actor, at)
	for number: Array in _numbers:
		var age: float = (Truestep.local_ms() - number[3]) / _NUMBER_MS
		var at := _on_screen(number[0] + Vector3.UP * (0.7 + age))
		if age < 1 and at.is_finite():
			_draw_text(at, number[1], 24, Color(number[2], 1 - age ** 4))


func follow(player: TruestepPlayer, others: TruestepActors) -> void:
	_player = player
	_others = others
	others.actor_entered.connect(_watch)
	_watch(player)


func _watch(actor: TruestepActor) -> void:
	actor.message_received.connect(_on_message.bind(actor))


func _on_message(topic: String, data: Variant, actor: TruestepActor) -> void:
	if topic == "hurt":
		var colour := Color("ff6b5a" if actor.status.kind == Truestep.Kind.PLAYER else "ffe066")
		var place := _top_of(actor) + Vector3(randf() - 0.5, 0, randf() - 0.5)
		_numbers.append([place, str(data.damage), colour, Truestep.local_ms()])
		_numbers = _numbers.slice(-NUMBERS_MAX)


static func _top_of(actor: TruestepActor) -> Vector3:
	var look := actor.get_node_or_null("Look")
	return actor.position + Vector3.UP * (look.height if look else 2.0)


func _on_screen(point: Vector3) -> Vector2:
	var camera := get_viewport().get_camera_3d()
	if camera.is_position_behind(point) or point.distance_to(_player.position) > SIGHT_M:
		return Vector2.INF
	return camera.unproject_position(point).round()


func _draw_plate(actor: TruestepActor, at: Vector2) -> void:
	var party: Variant = actor.props.get("party")
	var friend: bool = party != null and party == _player.props.get("party")
	var colour := Color("a8f59a") if friend else _NAMES[mini(actor.status.kind, 2)]
	_draw_text(at + Vector2.UP * 11, actor.status.name, 14, colour)
	if "hp" in actor.props:
		var bar := Rect2(at - _BAR * Vector2(0.5, 1), _BAR)
		draw_rect(bar.grow(1.5), _INK)
		bar.size.x *= float(actor.props.hp) / actor.props.get("hp_max", 100)
		draw_rect(bar, Color("6fd45c" if actor.status.kind == Truestep.Kind.PLAYER else "ec5140"))


func _draw_text(at: Vector2, text: String, points: int, colour: Color) -> void:
	var font := get_theme_default_font()
	at.x -= font.get_string_size(text, HORIZONTAL_ALIGNMENT_LEFT, -1, points).x / 2
	var ink := Color(_INK, colour.a)
	draw_string_outline(font, at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, points, 5, ink)
	draw_string(font, at, text, HORIZONTAL_ALIGNMENT_LEFT, -1, points, colour)
