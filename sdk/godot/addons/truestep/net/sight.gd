class_name TruestepSight
extends RefCounted
## The other actors in view, from the packed records of View messages.

## An actor has come into view.
signal entered(status: TruestepStatus)
## An actor has gone out of view.
signal exited(status: TruestepStatus)

## What a record of a View says.
enum Record { MOVE, STAND, LEAVE, STATUS, ENTER, FIGHT, BODY, ONWARD }

## By Record, with the head. ENTER's name follows.
const _SIZES: Array[int] = [12, 11, 3, 34, 42, 5, 17, 9]
const _HEAD_BYTES := 3
const _ID_BITS := 20
const _BODY_AGE_MS := 20
const _RADIANS := TAU / 65536

## By id.
var actors: Dictionary[int, TruestepStatus] = {}
## The stones and doors among them, by id.
var obstacles: Dictionary[int, TruestepStatus] = {}


## Forgets them all.
func clear() -> void:
	for id: int in actors.keys():
		_remove(id)


## Takes in the fields of a View. Gives what is wrong with it, if anything.
func apply(time_ms: int, records: PackedByteArray) -> String:
	var at := 0
	while at + _HEAD_BYTES <= records.size():
		var head := records.decode_u16(at) | records[at + 2] << 16
		var id := head & (1 << _ID_BITS) - 1
		var record := head >> _ID_BITS
		if record >= _SIZES.size() or not (record == Record.ENTER or id in actors):
			return "a record of kind %d for actor %d makes no sense" % [record, id]
		var start := at + _HEAD_BYTES
		at += _SIZES[record]
		if record == Record.ENTER and at <= records.size():
			at += records[at - 1]
		if at <= records.size():
			_take(record, id, time_ms, records.slice(start, at))
	return "" if at == records.size() else "a record is cut short"


func _take(record: int, id: int, time_ms: int, data: PackedByteArray) -> void:
	match record:
		Record.ENTER:
			_enter(id, time_ms, data)
		Record.LEAVE:
			_remove(id)
		Record.FIGHT:
			actors[id].acted.emit(data[0], data[1])
		_:
			var actor := actors[id]
			actor.time_ms = time_ms
			if record == Record.STATUS:
				_read_status(actor, data)
				actor.changed.emit()
			elif record == Record.BODY:
				_read_body(actor, data)
			else:
				_read_course(actor, record, data)
			actor.reported.emit()


func _enter(id: int, time_ms: int, data: PackedByteArray) -> void:
	_remove(id)
	var actor := TruestepStatus.new()
	actor.id = id
	actor.time_ms = time_ms
	_read_status(actor, data)
	actor.kind = data[31] as Truestep.Kind
	actor.race = data.decode_s32(32)
	actor.radius_cm = data.decode_u16(36)
	actor.name = data.slice(39).get_string_from_utf8()
	actors[id] = actor
	if actor.kind in [Truestep.Kind.STONE, Truestep.Kind.DOOR]:
		obstacles[id] = actor
	entered.emit(actor)


func _remove(id: int) -> void:
	var actor: TruestepStatus = actors.get(id)
	if actor:
		actors.erase(id)
		obstacles.erase(id)
		exited.emit(actor)


static func _read_status(actor: TruestepStatus, data: PackedByteArray) -> void:
	actor.point_cm = Vector3i(data.decode_s32(0), data.decode_s32(4), data.decode_s32(8))
	actor.goal_cm = Vector2i(data.decode_s32(12), data.decode_s32(16))
	actor.heading = data.decode_u16(20) * _RADIANS
	actor.speed_cm_s = float(data.decode_u32(22)) / Truestep.SUB
	actor.speed_percent = data.decode_u16(26)
	actor.gates = data.decode_u16(28)
	actor.has_goal = data[30] & 1
	actor.walking = data[30] & 2
	actor.has_body = false
	actor.airborne = false


static func _read_course(actor: TruestepStatus, record: int, data: PackedByteArray) -> void:
	for axis: int in 3:
		actor.point_cm[axis] = actor.point_cm[axis] & ~0xffff | data.decode_u16(2 * axis)
	var point := Vector2i(actor.point_cm.x, actor.point_cm.y)
	if record == Record.STAND:
		actor.has_goal = false
		actor.heading = data.decode_u16(6) * _RADIANS
	elif record == Record.MOVE:
		actor.has_goal = true
		var offset_x := (data.decode_u16(6) & 0xfff ^ 0x800) - 0x800
		actor.goal_cm = point + Vector2i(offset_x, data.decode_s16(7) >> 4)
	if actor.has_goal and actor.goal_cm != point:
		actor.heading = Truestep.heading_of(actor.goal_cm - point)


static func _read_body(actor: TruestepStatus, data: PackedByteArray) -> void:
	for axis: int in 3:
		var ahead := data.decode_u16(2 * axis) - actor.point_cm[axis]
		actor.point_cm[axis] += (ahead + 0x8000 & 0xffff) - 0x8000
		actor.velocity_cm_s[axis] = data.decode_s16(6 + 2 * axis)
	actor.has_body = true
	actor.heading = data[12] * TAU / 256
	actor.airborne = data[13] & 3 == 0
	actor.time_ms -= (data[13] >> 2) * _BODY_AGE_MS
