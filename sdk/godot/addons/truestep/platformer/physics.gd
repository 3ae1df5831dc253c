extends RefCounted
## One beat of one body, to the bit as the server runs it.

@warning_ignore_start("integer_division")

const Exact := preload("exact.gd")
const Scenery := preload("scenery.gd")
const Sweep := preload("sweep.gd")
const Tuning := preload("tuning.gd")

## A velocity this near the wanted one becomes it, or it would only ever approach.
const _SETTLED := Truestep.SUB / 2

var body := TruestepBody.new()
var tuning: Tuning
var platforms: Dictionary[int, TruestepPlatform] = {}

var _scenery: Scenery
var _sweep: Sweep


func _init(ground: TruestepGround, settings: Tuning) -> void:
	tuning = settings
	_scenery = Scenery.new(ground, tuning)
	_sweep = Sweep.new(body, _scenery, tuning)


## Replaces any platform with the same id.
func put(platform: TruestepPlatform) -> void:
	platforms[platform.id] = platform
	platforms.sort()


## Whether a step has met a door or a stone since this was last asked.
func take_bump() -> bool:
	var bumped := _sweep.contacts.bumped
	_sweep.contacts.bumped = false
	return bumped


## Steps the body to its next beat. A gate stops its inputs, but not gravity.
func step(stick: Vector2i, jump: bool) -> void:
	body.beat += 1
	body.checks = 0
	_scenery.set_stage(body, platforms.values(), _reach_cm())
	var disturbed := body.unsettled or _scenery.actor_pieces > 0 or body.platform != 0
	if disturbed:
		_sweep.settle()
	var held := body.gates != 0 or body.beat < body.held_until
	if held:
		body.buffer_ticks = 0
	_take_stick(Vector2i.ZERO if held else stick)
	if body.footing == TruestepBody.Footing.SLIDE:
		_limit_slide()
	elif held:
		body.velocity = Vector3i(0, 0, body.velocity.z)
	else:
		_accelerate()
	_turn()
	var carried := _carried()
	_jump(jump and not held, _lift(carried))
	if disturbed or not body.is_still():
		_move(carried)


## More than the next step can take the capsule across.
func _reach_cm() -> int:
	var parts := body.velocity.abs() + body.drift.abs()
	var speed := parts.x + parts.y + parts.z + body.speed_sub_s + tuning.jump
	return (speed / tuning.tick_hz + 4 * tuning.radius) / Truestep.SUB


## Cuts the stick to full length, so that a diagonal is no faster.
func _take_stick(stick: Vector2i) -> void:
	var squared := stick.length_squared()
	if squared <= tuning.dead_zone * tuning.dead_zone:
		stick = Vector2i.ZERO
	elif squared > Tuning.STICK_FULL * Tuning.STICK_FULL:
		stick = stick * Tuning.STICK_FULL / (Exact.root(squared - 1) + 1)
	if stick != body.stick:
		body.stick = stick
		body.aim = Exact.aim_of(stick)


## Closes a share of the gap to the wanted velocity: acceleration, or with no stick, friction.
func _accelerate() -> void:
	var grip := body.grip if body.is_grounded() else tuning.air_grip
	var share := mini(
		(tuning.acceleration if body.stick else tuning.friction) * grip / 100, Tuning.UNIT
	)
	var stick := Vector3i(body.stick.x, body.stick.y, 0)
	var gap := Exact.scaled(stick, body.speed_sub_s, Tuning.STICK_FULL) - body.velocity
	gap.z = 0
	var size := maxi(absi(gap.x), absi(gap.y))
	if share > 0 and (size <= _SETTLED or size * share < Tuning.UNIT):
		share = Tuning.UNIT
	body.velocity += Exact.scaled(gap, share, Tuning.UNIT)


func _limit_slide() -> void:
	var speed := Exact.length(body.velocity)
	if speed > tuning.slide_max:
		body.velocity = Exact.scaled(body.velocity, tuning.slide_max, speed)


func _turn() -> void:
	if body.stick and Exact.across(body.velocity) > tuning.turn_above:
		var gap := wrapi(body.aim - body.heading, -Exact.TURN / 2, Exact.TURN / 2)
		body.heading = posmod(body.heading + clampi(gap, -tuning.turn, tuning.turn), Exact.TURN)


## A press is remembered for a while, and so is having been on the ground.
func _jump(pressed: bool, lift: int) -> void:
	var able := body.is_grounded() or body.coyote_ticks > 0
	var wanted := pressed or body.buffer_ticks > 0
	body.coyote_ticks = (
		tuning.coyote_ticks if body.is_grounded() else maxi(body.coyote_ticks - 1, 0)
	)
	body.buffer_ticks = tuning.buffer_ticks if pressed else maxi(body.buffer_ticks - 1, 0)
	if able and wanted and tuning.jump > 0:
		body.velocity.z = tuning.jump + lift
		body.footing = TruestepBody.Footing.AIR
		body.coyote_ticks = 0
		body.buffer_ticks = 0


## How far the platform underfoot has moved in this beat.
func _carried() -> Vector3i:
	var platform: TruestepPlatform = platforms.get(body.platform)
	if not platform or not platform.is_there(body.beat):
		return Vector3i.ZERO
	return platform.top_at(body.beat) - platform.top_at(body.beat - 1)


## The vertical speed that the body takes with it from its platform.
func _lift(carried: Vector3i) -> int:
	return carried.z * tuning.tick_hz if tuning.second_rules else 0


func _move(carried: Vector3i) -> void:
	var riding := body.platform != 0
	var walking := body.footing == TruestepBody.Footing.GROUND
	if not walking:
		body.velocity.z = maxi(body.velocity.z - tuning.gravity, -tuning.fall_max)
		body.leave_ground()
	var velocity := body.velocity + body.drift
	if not walking and tuning.second_rules and velocity.z > -tuning.fall_max:
		velocity.z = maxi(velocity.z + tuning.arc, -tuning.fall_max)
	var across := Vector3i(carried.x, carried.y, 0)
	_sweep.move_by(velocity / tuning.tick_hz + across, maxi(-carried.z, 0))
	# It keeps the platform's velocity, so that a jump on the spot lands on the spot.
	if riding and body.footing == TruestepBody.Footing.AIR:
		body.drift = across * tuning.tick_hz
		if walking:
			body.velocity.z += _lift(carried)
