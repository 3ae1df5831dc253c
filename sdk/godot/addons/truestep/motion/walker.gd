class_name TruestepWalker
extends TruestepModel
## The classic model: keys and clicks, at a steady speed, sliding along walls.
##
## It moves in steps of [constant STEP_MS] whatever the frame rate, and is drawn between the last
## two. It reports the last point from which the one reported before can be seen, so the server
## can follow it in straight lines, even through a gap too narrow for its search to find.

## How a step ended.
enum Progress { STANDING, MOVING, BLOCKED }

## The time that one step covers.
const STEP_MS := 20.0
## A run is reported this often.
const MOVING_MS := 300
## A change of course, or a position while blocked, is reported at most this often.
const WAITING_MS := 100
## A held key names a point this far ahead.
const KEY_DESTINATION_CM := 300.0
## A packet names no point farther ahead than this.
const DESTINATION_CM_MAX := 998.0

## More than the camera follows between two reports.
const _TURN_MIN := deg_to_rad(8)
## A run that begins in a long frame, whose input may be of any age, makes up no more than this.
const _START_MS_MAX := 100.0

var _point := Vector2i.ZERO
var _previous := Vector2i.ZERO
var _speed_cm_s := 0.0
var _owed_ms := 0.0
var _stamp_ms := 0
var _ack := 0
var _running := false
var _sent_ms := 0
var _sent_point := Vector2i.ZERO
var _sent_heading := 0.0
var _sent_goal := Vector2i.ZERO


func offers() -> PackedStringArray:
	return ["exact"]


func claims(made: TruestepChange) -> bool:
	return made.body.is_empty()


func enter(zone: TruestepZone) -> void:
	_sent_ms = zone.time_ms
	_stamp_ms = zone.time_ms


func change(made: TruestepChange) -> void:
	_speed_cm_s = float(made.speed_sub_s) / Truestep.SUB
	if made.places():
		_point = TruestepSweep.middle_of(made.point_cm)
		_sent_point = made.point_cm
		_running = false
	if not _running:  # No run may start before the change that allows it.
		_owed_ms = 0
		_previous = _point


func advance(frame: Frame) -> void:
	_ack = frame.ack
	_owed_ms += frame.elapsed_ms if _running else minf(frame.elapsed_ms, _START_MS_MAX)
	controls.follow_keys(frame.elapsed_ms)
	while _owed_ms >= STEP_MS:
		_owed_ms -= STEP_MS
		_stamp_ms = int(frame.stamp_ms - _owed_ms)
		_previous = _point
		_step()


func point_cm() -> Vector2i:
	return TruestepSweep.whole(_point)


func is_at_rest() -> bool:
	return not _running and point_cm() == _sent_point


func feet() -> Vector3:
	var shown := _previous + Vector2i((_point - _previous) * (_owed_ms / STEP_MS))
	var place := Truestep.to_godot(float(shown.x) / Truestep.SUB, float(shown.y) / Truestep.SUB)
	place.y = ground.height_at(place, 0)
	return place


func _step() -> void:
	var action := controls.take_action()
	if action:
		controls.route.clear()
		_send(action.x, point_cm(), _stamp_ms, action.y)
		acted.emit(action.x, action.y)
		return
	if controls.keys and not controls.gates & TruestepControls.BLOCKS_TURN:
		controls.route.clear()
		heading = controls.key_heading()
	if controls.gates:
		_report_turn()
	elif (controls.keys or controls.route) and _speed_cm_s > 0:
		_stride(_speed_cm_s * STEP_MS / 1000)
	else:
		_report(Progress.STANDING)


func _stride(step_cm: float) -> void:
	var way := _way_from(_point)
	var arriving := not controls.keys and way.length() <= step_cm
	var step := way if arriving else way.normalized() * step_cm
	var points := TruestepSweep.slide(ground, _point, step)
	var gain := TruestepSweep.leg_between(_point, points[-1]).dot(step)
	var stopped := points.size() > 1 and gain * TruestepSweep.SLOWEST_SLIDE ** 2 <= step.dot(step)
	if stopped and not arriving:
		var lip := TruestepSweep.round_lip(ground, points[-1], _way_from(points[-1]))
		points.append_array(lip)
		stopped = lip.is_empty()
	if way:
		heading = Truestep.heading_of(way)
	if stopped:
		controls.route.clear()
	elif arriving:
		controls.route.pop_front()
	var progress := Progress.MOVING if controls.keys or controls.route else Progress.STANDING
	_pass_through(points, Progress.BLOCKED if stopped else progress)


## The way to the goal, or to the point that the held keys name.
func _way_from(point: Vector2i) -> Vector2:
	if controls.keys:
		return Truestep.way_of(heading) * KEY_DESTINATION_CM
	if controls.route:
		return TruestepSweep.leg_between(point, TruestepSweep.middle_of(controls.route[0]))
	return Vector2.ZERO


## Goes to the end of each leg of a step, reporting the start of a run and any corner.
func _pass_through(points: Array[Vector2i], progress: Progress) -> void:
	var action := Truestep.Action.MOVE if progress == Progress.MOVING else Truestep.Action.WAIT
	var at_ms := _stamp_ms - int(STEP_MS)
	if action == Truestep.Action.MOVE and not _running:
		_send(action, point_cm(), at_ms)
	for point: Vector2i in points:
		var next := TruestepSweep.whole(point)
		if point_cm() != _sent_point and TruestepCollision.first_hit(ground, _sent_point, next):
			_send(action, point_cm(), at_ms)
		_point = point
		at_ms = _stamp_ms
	_report(progress)


func _report(progress: Progress) -> void:
	var quiet_ms := _stamp_ms - _sent_ms
	if progress == Progress.MOVING:
		var turned := absf(angle_difference(heading, _sent_heading)) > _TURN_MIN
		if quiet_ms >= (WAITING_MS if turned or _goal() != _sent_goal else MOVING_MS):
			_send(Truestep.Action.MOVE, point_cm(), _stamp_ms)
	elif progress == Progress.STANDING or quiet_ms >= WAITING_MS:
		if _running or point_cm() != _sent_point:
			_send(Truestep.Action.WAIT, point_cm(), _stamp_ms)


## Under a gate that allows it, a MOVE that names the position says which way the player faces.
func _report_turn() -> void:
	var may_turn := not controls.gates & TruestepControls.BLOCKS_TURN
	if may_turn and rot_of(heading) != rot_of(_sent_heading):
		if _stamp_ms - _sent_ms >= MOVING_MS:
			_send(Truestep.Action.MOVE, point_cm(), _stamp_ms)


func _goal() -> Vector2i:
	return controls.route[0] if controls.route else Vector2i.ZERO


func _send(action: int, point: Vector2i, at_ms: int, argument: int = 0) -> void:
	_running = action == Truestep.Action.MOVE and not controls.gates
	_sent_ms = at_ms
	_sent_point = point
	_sent_heading = heading
	_sent_goal = _goal()
	var named := point
	if _running:
		var way := _way_from(TruestepSweep.middle_of(point))
		named += Vector2i(way.limit_length(DESTINATION_CM_MAX).round())
	var message := [TruestepWire.Tag.MOVE, action, argument, rot_of(heading), named.x, named.y]
	message += [at_ms & TruestepClock.STAMP_MASK, _ack]
	sending.emit(message + [point.x, point.y] if action == Truestep.Action.MOVE else message)
