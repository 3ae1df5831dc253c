extends RefCounted
## Sweeps a body: a move is cut into checks, and near an object each check into short probes.
##
## A probe moves across and then up or down, and is pushed back out of whatever it enters. It ends
## overlapping nothing, or does not happen.

@warning_ignore_start("integer_division")

const Contacts := preload("contacts.gd")
const Exact := preload("exact.gd")
const Scenery := preload("scenery.gd")
const Tuning := preload("tuning.gd")

## A probe that still overlaps something after this many pushes is refused.
const PUSHES_MAX := 6

const _RISER_HALVINGS := 8
## A push goes this much too far, which is more than any rounding.
const _SKIN := 16
const _LEVEL := Vector3i(1, 1, 0)

var contacts: Contacts

var _body: TruestepBody
var _scenery: Scenery
var _tuning: Tuning
## Where [method _try_spot] last put the feet.
var _spot := Vector3i.ZERO
var _sink := 0


func _init(body: TruestepBody, scenery: Scenery, tuning: Tuning) -> void:
	_body = body
	_scenery = scenery
	_tuning = tuning
	contacts = Contacts.new(body, scenery, tuning)


## Moves the body, sliding along what it meets, while any platform underfoot sinks by so much.
func move_by(move: Vector3i, sink: int) -> void:
	_sink = sink
	var whole := maxi(Exact.length(move), 1)
	var step := clampi((whole + 1) / 2, _tuning.step_min, _tuning.step_max)
	var done := 0
	var done_move := Vector3i.ZERO
	var check_end := 0
	while done < whole:
		if done == check_end:
			if _body.checks == _tuning.checks_max:
				break
			_body.checks += 1
			check_end = mini(done + step, whole)
		_scenery.look_ahead(_body.feet, move - done_move)
		var part := mini(check_end - done, _tuning.probe if _scenery.pieces else Tuning.STRIDE_MAX)
		done += part
		var leg := Exact.moved(-done_move, move, done * Exact.ONE / whole)
		done_move += leg
		if move * _LEVEL or _body.footing == TruestepBody.Footing.GROUND:
			_stride(leg * _LEVEL, Exact.across(leg) if leg.z else part)
		if leg.z and _body.footing != TruestepBody.Footing.GROUND:
			_rise_or_fall(leg.z)


## Pushes the body out of what it was put into, or what has moved into it, if there is room.
func settle() -> void:
	var feet := _body.feet
	var reach := mini(_tuning.radius + 2 * _SKIN, Tuning.STRIDE_MAX)
	contacts.anchor = feet
	_body.unsettled = false
	for attempt: int in PUSHES_MAX:
		_scenery.look_ahead(feet)
		if attempt > 0:
			contacts.trace_floor(feet.x, feet.y)
			feet.z = maxi(feet.z, contacts.floor_z)
		var depth := contacts.capsule_depth(feet)
		if depth <= 0:
			_body.feet = feet
			return
		feet = _pushed_out(feet, depth, reach, reach)
	_body.unsettled = true


func _pushed_out(feet: Vector3i, depth: int, rise_max: int, reach: int) -> Vector3i:
	feet = Exact.moved(feet, contacts.normal, depth + _SKIN)
	feet.z = clampi(feet.z, _body.feet.z - rise_max, _body.feet.z + rise_max)
	return contacts.fence(feet, reach)


## How far, along each axis, a probe and its pushes may take the body.
func _reach(distance: int) -> int:
	return mini(distance + _tuning.radius / 2, Tuning.STRIDE_MAX)


static func _deflected(velocity: Vector3i, normal: Vector3i) -> Vector3i:
	return Exact.moved(velocity, normal, maxi(-Exact.dot(velocity, normal) >> Exact.ONE_BITS, 0))


func _glance_off(normal: Vector3i) -> void:
	_body.velocity = _deflected(_body.velocity, normal)
	_body.drift = _deflected(_body.drift, normal) * _LEVEL
	if _body.footing == TruestepBody.Footing.AIR:
		_body.surface = _tuning.classify(contacts.normal)


## How deep the body would be in something. The feet step up, or down by at most [param snap].
func _try_spot(feet: Vector3i, snap: int) -> int:
	_scenery.look_ahead(feet)
	contacts.trace_floor(feet.x, feet.y)
	_spot = feet
	if contacts.floor_walkable and feet.z - contacts.floor_z <= snap:
		_spot.z = contacts.floor_z
	return contacts.obstruction(_spot)


## The last point before the feet step up, on their way to a spot.
func _foot_of_riser(top: Vector3i) -> Vector3i:
	var foot := _body.feet
	for _halving: int in _RISER_HALVINGS:
		var x := foot.x + top.x >> 1
		var y := foot.y + top.y >> 1
		contacts.trace_floor(x, y)
		if 2 * contacts.floor_z > _body.feet.z + top.z:
			top = Vector3i(x, y, top.z)
		else:
			foot = Vector3i(x, y, maxi(contacts.floor_z, _body.feet.z))
	return foot


## [method _try_spot] for a move across. A stair is judged alike, however long the stride.
func _try_stride(feet: Vector3i, distance: int) -> int:
	var grounded := _body.footing == TruestepBody.Footing.GROUND
	var depth := _try_spot(feet, _tuning.step_down(distance) + _sink if grounded else 0)
	if not (grounded and _tuning.second_rules and _scenery.pieces):
		return depth
	var slope := _tuning.slope_over(distance) + _sink
	if depth > 0 and feet.z - _spot.z > slope:  # No room on the step below, so it walks off this.
		return _try_spot(feet, slope)
	if depth <= 0 and _spot.z - feet.z > _tuning.trace and contacts.floor_piece:
		var foot := _foot_of_riser(_spot)
		contacts.trace_floor(feet.x, feet.y)
		return contacts.capsule_depth(foot)
	return depth


## Moves across. On the ground, the feet follow it up and down.
func _stride(leg: Vector3i, distance: int) -> void:
	var feet := _body.feet + leg
	for attempt: int in PUSHES_MAX + 1:
		feet = contacts.fence(feet, _reach(distance))
		# Being pushed back past the start would make a body jitter against what it leans on.
		if attempt == PUSHES_MAX or Exact.dot(feet - _body.feet, leg) < 0:
			feet = _body.feet
		var depth := _try_stride(feet, distance)
		var level := Exact.across(contacts.normal)
		if depth <= 0:
			contacts.arrive(_spot)
			if attempt < PUSHES_MAX:
				return
		elif level:
			var outward := Exact.scaled(contacts.normal * _LEVEL, Exact.ONE, level)
			feet = Exact.moved(feet, outward, mini(depth * Exact.ONE / level, distance) + _SKIN)
			_glance_off(outward)
	_body.velocity = Vector3i(0, 0, _body.velocity.z)
	_body.drift = Vector3i.ZERO


func _rise_or_fall(rise: int) -> void:
	var feet := _body.feet + Vector3i(0, 0, rise)
	for pushes: int in PUSHES_MAX:
		var depth := _try_spot(feet, _tuning.trace if rise < 0 else 0)
		if depth <= 0:
			var gone := _spot - _body.feet
			if pushes > 0 and rise < 0 and not gone * _LEVEL and absi(gone.z) <= _SKIN:
				break  # The pushes have only undone the fall.
			contacts.arrive(_spot)
			return
		feet = _pushed_out(_spot, depth, absi(rise) + _SKIN, _reach(absi(rise)))
		var surface := _tuning.classify(contacts.normal)
		if surface == TruestepBody.Surface.WALKABLE and rise < 0:
			_body.land(TruestepBody.Footing.PERCH, 100)
		elif _body.footing != TruestepBody.Footing.PERCH:
			_glance_off(contacts.normal)
			if surface == TruestepBody.Surface.STEEP:
				_body.footing = TruestepBody.Footing.SLIDE
				_body.surface = surface
	_body.velocity.z = 0
	if rise < 0:  # It is wedged, so it must be able to jump out.
		_body.land(TruestepBody.Footing.PERCH, 100)
