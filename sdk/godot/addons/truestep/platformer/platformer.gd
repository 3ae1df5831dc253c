class_name TruestepPlatformer
extends TruestepModel
## The platformer model: a stick and a jump button, predicted with the server's own step.
##
## It steps once a beat, and is drawn between the last two. When the server places it, it takes the
## server's body and replays its later inputs. It is stepped only where it holds the terrain.

@warning_ignore_start("integer_division")

## The tags of its messages.
enum Tag { INPUT = 16, PHYSICS = 80, PLATFORMS = 81 }
## The bits of an input's flags.
enum Flag { JUMP = 1, BUMPED = 2 }

const Exact := preload("exact.gd")
const Physics := preload("physics.gd")
const Tuning := preload("tuning.gd")

## Inputs are kept this long for replay, and no more time than this is made up for at once.
const HISTORY_S := 30
## After a longer gap between frames, the stick counts as held for only this long.
const CATCH_UP_MS := 250
## It stands still while a chunk this near has yet to arrive.
const TERRAIN_MARGIN_CM := 2000

## After so long without a frame, it pauses to read any changes that are waiting.
const _FROZEN_MS := 1000.0
const _WAKING_MS := 100.0
const _CLOCK_SAMPLES := 8
## A route's point is reached this near, and the stick eases off this long before its last.
const _ARRIVAL_CM := 30.0
const _EASING_S := 0.25

## Whether to ask for this model on joining, which a server with the choice grants.
var asks := false
## The predicted body. Read it, but leave it as it is.
var body := TruestepBody.new()
## The zone's moving platforms, by id. Some may not be there yet, or any more.
var platforms: Dictionary[int, TruestepPlatform] = {}
## The zone's, in centimetres a second squared.
var gravity_cm_s2 := 980.0
## How often it has gone back to the server's body and replayed its inputs.
var rewinds := 0

var _missing: Dictionary
var _zone: TruestepZone
var _physics: Physics
var _driving := false
var _placement: TruestepChange
var _update: TruestepChange
## The stick and the jump button of each beat that was sent, oldest first.
var _history: Dictionary[int, Vector3i] = {}
var _previous := Vector3i.ZERO
var _part := 1.0
var _offsets_ms: Array[float] = []
var _framed_ms := INF
var _awake_ms := -INF


## It reads the keys of the chunks that are yet to come from [param missing].
func _init(missing: Dictionary) -> void:
	_missing = missing


func offers() -> PackedStringArray:
	return ["platformer", "rules-2"] + (["wants-platformer"] if asks else [])


func claims(_made: TruestepChange) -> bool:
	return _driving


func enter(zone: TruestepZone) -> void:
	_zone = zone
	_physics = null
	platforms = {}
	_history.clear()
	_let_go()


func hear(message: Array, local_ms: float) -> void:
	if message[0] == Tag.PHYSICS:
		_take_physics(message, local_ms)
	elif message[0] == Tag.PLATFORMS and _physics:
		_take_platforms(message)
	elif message[0] == TruestepWire.Tag.PONG and _physics:
		_measure(message, local_ms)


func change(made: TruestepChange) -> void:
	if made.body.is_empty():
		_let_go()
	elif not _physics or not _are_integers(made.body, TruestepBody.WORDS):
		failed.emit("a body came before the physics, or is malformed")
	elif made.places() or not _driving:
		_driving = true
		_placement = made
		_update = null
		# After a leap, the offers of terrain that follow must be read first.
		if made.cause not in [Truestep.Cause.JOIN, Truestep.Cause.TELEPORT]:
			_reconcile()
	else:
		_update = made


func advance(frame: Frame) -> void:
	controls.follow_keys(frame.elapsed_ms)
	if _is_waking(frame.local_ms) or not _reconcile():
		return
	var now := _beats_at(frame.local_ms)
	_replay_until(int(now) - 1 - CATCH_UP_MS * _zone.tick_hz / 1000)
	while body.beat < int(now):
		_play(frame.ack)
	_part = clampf(now - body.beat, 0, 1)
	var action := controls.take_action()
	if action:
		var stamp_ms := int(frame.stamp_ms) & TruestepClock.STAMP_MASK
		var move := [TruestepWire.Tag.MOVE, action.x, action.y, rot_of(heading)]
		sending.emit(move + [point_cm().x, point_cm().y, stamp_ms, frame.ack])
		acted.emit(action.x, action.y)


func point_cm() -> Vector2i:
	return _placement.point_cm if _placement else Vector2i(body.feet.x, body.feet.y) / Truestep.SUB


func is_at_rest() -> bool:
	return body.is_still() and not (_placement or controls.jump)


func feet() -> Vector3:
	if _placement:
		return _to_godot(Vector3i(_placement.body[1], _placement.body[2], _placement.body[3]))
	return _to_godot(_previous).lerp(_to_godot(body.feet), _part)


## Where to draw the middle of a platform's top, in step with the player; [constant Vector3.INF]
## while it is not there.
func top_of(platform: TruestepPlatform, local_ms: float) -> Vector3:
	var shown := body.beat + _part if _driving else _beats_at(local_ms)
	if not platform.is_there(int(shown)):
		return Vector3.INF
	var before := _to_godot(platform.top_at(int(shown) - 1))
	return before.lerp(_to_godot(platform.top_at(int(shown))), fmod(shown, 1))


static func _to_godot(point: Vector3i) -> Vector3:
	return Truestep.to_godot(point.x, point.y, point.z) / Truestep.SUB


static func _are_integers(value: Variant, count: int) -> bool:
	if value is not Array or len(value) < count:
		return false
	return value.slice(0, count).all(func(word: Variant) -> bool: return word is int)


func _let_go() -> void:
	_driving = false
	_placement = null
	_update = null
	controls.jump = false


func _take_physics(message: Array, local_ms: float) -> void:
	if message.size() < 3 or message[1] is not int or message[2] is not Dictionary:
		failed.emit("the physics are not a time and a map")
		return
	var tuning := Tuning.new(message[2], _zone.tick_hz, _zone.rules_version)
	if tuning.fault:
		failed.emit("the physics have no usable %s" % tuning.fault)
		return
	_physics = Physics.new(ground, tuning)
	body = _physics.body
	platforms = _physics.platforms
	gravity_cm_s2 = message[2].gravity_cm_s2
	_offsets_ms = [message[1] - local_ms]


func _take_platforms(message: Array) -> void:
	for row: Variant in message[1] if message.size() > 1 and message[1] is Array else [null]:
		if (
			_are_integers(row, TruestepPlatform.WORDS)
			and row[0] > 0
			and row[0] <= TruestepPlatform.ID_MAX
		):
			_physics.put(TruestepPlatform.new(row))
		else:
			failed.emit("a platform's row is malformed")


## Only an early stamp is a violation, so this clock errs late: it adds at most half of the lead
## to a time that the server sent. It may jump, since the server runs each beat once.
func _measure(pong: Array, local_ms: float) -> void:
	var waited_ms := TruestepClock.stamps_apart(pong[3], pong[2])
	var round_trip_ms := TruestepClock.stamps_apart(int(local_ms), pong[1]) - waited_ms
	var estimate_ms := int(local_ms + _offsets_ms.max())
	var sent_ms := estimate_ms + TruestepClock.stamps_apart(pong[3], estimate_ms)
	_offsets_ms.append(sent_ms + clampf(round_trip_ms, 0, _physics.tuning.lead_ms) / 2 - local_ms)
	if _offsets_ms.size() > _CLOCK_SAMPLES:
		_offsets_ms.pop_front()


## The present beat, and the part of it that has passed.
func _beats_at(local_ms: float) -> float:
	return (local_ms + _offsets_ms.max()) * _zone.tick_hz / 1000 + 0.5


func _is_waking(local_ms: float) -> bool:
	if local_ms - _framed_ms > _FROZEN_MS and _framed_ms >= _awake_ms:
		_awake_ms = local_ms + _WAKING_MS
	_framed_ms = local_ms
	return local_ms < _awake_ms


func _has_terrain() -> bool:
	var side := Vector2i.ONE * TruestepChunk.SIDE_CM
	for key: Vector2i in _missing:
		if Rect2i(key * side, side).grow(TERRAIN_MARGIN_CM).has_point(point_cm()):
			return false
	return ground.chunk_of(point_cm()) != null


## Applies the server's changes. False while that must wait for terrain.
func _reconcile() -> bool:
	if not _has_terrain():
		return false
	if _placement:
		var present := body.beat
		body.read(_placement.body)
		_previous = body.feet
		_replay_until(present)
		heading = body.heading * TAU / Exact.TURN
		rewinds += 1
	if _update:
		body.speed_sub_s = _update.speed_sub_s
		body.gates = _update.gates
		body.held_until = _update.body[TruestepBody.WORDS - 1]
	_placement = null
	_update = null
	return true


## Steps as the server will: with the inputs that were sent, and otherwise with the stick let go.
func _replay_until(beat: int) -> void:
	body.beat = maxi(body.beat, beat - HISTORY_S * _zone.tick_hz)
	while body.beat < beat:
		_step(_history.get(body.beat + 1, Vector3i.ZERO))


func _step(input: Vector3i) -> void:
	_previous = body.feet
	_physics.step(Vector2i(input.x, input.y), input.z != 0)


## Steps one beat by the controls. Standing still sends nothing, which is what the server assumes.
func _play(ack: int) -> void:
	var stick := Vector2i((_stick() * Tuning.STICK_FULL).round())
	var input := Vector3i(stick.x, stick.y, int(controls.jump))
	var was_still := body.is_still()
	controls.jump = false
	_step(input)
	if body.stick:
		heading = body.heading * TAU / Exact.TURN
		if body.feet == _previous and body.is_grounded():
			controls.route.clear()
	if input or body.feet != _previous or not (was_still and body.is_still()):
		var flags := input.z * Flag.JUMP | int(_physics.take_bump()) * Flag.BUMPED
		var at := body.feet
		sending.emit([Tag.INPUT, body.beat, stick.x, stick.y, flags, ack, at.x, at.y, at.z])
		_history[body.beat] = input
		if _history.size() > HISTORY_S * _zone.tick_hz:
			_forget_oldest()


func _forget_oldest() -> void:
	for beat: int in _history:
		_history.erase(beat)
		return


## Along the map's axes, and at most 1 long.
func _stick() -> Vector2:
	if controls.keys:
		controls.route.clear()
		var tilt := controls.tilt if controls.tilt else controls.key_way()
		return tilt.limit_length().rotated(-controls.camera_heading)
	while controls.route:
		var way := Vector2(controls.route[0] - point_cm())
		if way.length() > _ARRIVAL_CM:
			var easing_cm := body.speed_sub_s * _EASING_S / Truestep.SUB
			return way / maxf(way.length(), easing_cm if controls.route.size() == 1 else 0.0)
		controls.route.pop_front()
	return Vector2.ZERO
