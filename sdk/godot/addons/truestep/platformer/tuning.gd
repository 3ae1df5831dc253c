extends RefCounted
## The settings of a Physics message in fixed point, at one tick rate. Rates are per tick.

@warning_ignore_start("integer_division")

const Exact := preload("exact.gd")

## The whole of a rate.
const UNIT := 1 << 16
const STICK_FULL := 1000
## No probe is longer, so none can step over a cell.
const STRIDE_MAX := 50 * Truestep.SUB

## A flight follows the arc of this rate.
const _ARC_HZ := 25

## The first setting that is missing or unusable; empty if there is none.
var fault := ""
## Whether it has the lift momentum, even steps and even arcs of rules version 2.
var second_rules: bool
var tick_hz: int
var lead_ms: float
var acceleration: int
var friction: int
var air_grip: int
var object_grip: int
## By a cell's attribute.
var grips := PackedInt32Array()
var dead_zone: int
var gravity: int
var arc: int
var fall_max: int
var slide_max: int
var jump: int
var coyote_ticks: int
var buffer_ticks: int
var turn: int
var turn_above: int
## The least upward part of a normal, for each class of surface.
var walkable_z: int
var steep_z: int
var wall_z: int
## Rise over run: what can be walked, and what the legs keep the capsule off.
var walkable_slope: int
var clear_slope: int
var radius: int
var height: int
var legs: int
var trace: int
var step_min: int
var step_max: int
var checks_max: int
## The longest probe near an object.
var probe: int
## The most that feet can follow the ground down in one probe.
var snap_max: int
var geometry_only: bool

var _rules: Dictionary


func _init(rules: Dictionary, rate_hz: int, rules_version: int) -> void:
	_rules = rules
	tick_hz = maxi(rate_hz, 1)
	second_rules = rules_version >= 2
	lead_ms = _setting("lead_ms")
	_read_motion()
	_read_capsule()
	_read_grips()


## The most that ground without a step rises or falls in a stride.
func slope_over(stride: int) -> int:
	return trace + (stride * walkable_slope >> Exact.ONE_BITS)


## How far feet follow still ground down in a stride.
func step_down(stride: int) -> int:
	return maxi(slope_over(stride), legs if second_rules else 0)


func classify(normal: Vector3i) -> TruestepBody.Surface:
	if normal.z >= walkable_z:
		return TruestepBody.Surface.WALKABLE
	if normal.z >= steep_z:
		return TruestepBody.Surface.STEEP
	return TruestepBody.Surface.WALL if normal.z >= wall_z else TruestepBody.Surface.CEILING


func _read_motion() -> void:
	acceleration = _nearest(_setting("acceleration") * UNIT / tick_hz)
	friction = _nearest(_setting("friction") * UNIT / tick_hz)
	dead_zone = _nearest(_setting("dead_zone") * STICK_FULL)
	var gravity_sub_s2 := _setting("gravity_cm_s2") * Truestep.SUB
	gravity = _nearest(gravity_sub_s2 / tick_hz)
	arc = _nearest(gravity_sub_s2 * (_ARC_HZ - tick_hz) / (2 * _ARC_HZ * tick_hz))
	fall_max = _sub("fall_cm_s_max")
	slide_max = _sub("slide_cm_s_max")
	jump = _sub("jump_cm_s")
	coyote_ticks = ceili(_setting("coyote_ms") * tick_hz / 1000)
	buffer_ticks = ceili(_setting("jump_buffer_ms") * tick_hz / 1000)
	turn = _nearest(_setting("turn_degrees_s") * Exact.TURN / 360 / tick_hz)
	turn_above = _sub("turn_above_cm_s")


func _read_capsule() -> void:
	radius = _sub("radius_cm", 10)
	height = _sub("height_cm")
	legs = _sub("step_up_cm", 5)
	trace = _sub("ground_trace_cm")
	step_min = _sub("sweep_step_cm_min", 0.1)
	step_max = _sub("sweep_step_cm_max", 1)
	checks_max = int(_setting("checks_max"))
	geometry_only = is_same(_rules.get("geometry_only"), true)
	walkable_z = _least_z(_setting("walkable_degrees", 1, 80))
	steep_z = _least_z(_setting("steep_degrees"))
	wall_z = _least_z(_setting("wall_degrees"))
	walkable_slope = _slope(walkable_z, Exact.ONE)
	clear_slope = _slope(radius, radius + legs)
	probe = mini(mini(radius / 2, legs * Exact.ONE / clear_slope), STRIDE_MAX)
	snap_max = step_down(STRIDE_MAX) + mini(mini(radius * 3 / 4, legs), STRIDE_MAX)


func _read_grips() -> void:
	air_grip = int(_setting("air_control_percent"))
	object_grip = int(_setting("object_grip_percent"))
	grips.resize(256)
	grips.fill(100)
	var materials: Variant = _rules.get("materials")
	for material: Variant in materials if materials is Array else [null]:
		_rules = material if material is Dictionary else {}
		var bits := int(_setting("attributes"))
		for attribute: int in grips.size():
			if attribute & bits == bits:
				grips[attribute] = int(_setting("grip_percent"))


func _setting(key: String, low: float = 0.0, high: float = 1e5) -> float:
	var value: Variant = _rules.get(key)
	if (value is int or value is float) and value >= low and value <= high:
		return value
	fault = fault if fault else key
	return low


func _sub(key: String, low: float = 0.0) -> int:
	return _nearest(_setting(key, low) * Truestep.SUB)


## A half goes to the even side.
static func _nearest(value: float) -> int:
	return 2 * roundi(value / 2) if fposmod(value, 1) == 0.5 else roundi(value)


static func _least_z(degrees: float) -> int:
	return roundi(cos(deg_to_rad(_nearest(degrees * 1000) / 1000.0)) * Exact.ONE) - 2


static func _slope(run: int, hypotenuse: int) -> int:
	return int(sqrt(hypotenuse * hypotenuse - run * run) * Exact.ONE) / run
