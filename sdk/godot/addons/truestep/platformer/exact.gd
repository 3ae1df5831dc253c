extends RefCounted
## Integer arithmetic that rounds as the server's does.
##
## A [Vector3i] has parts of 32 bits, which hold any point, velocity or direction. Products need
## 64, so they are kept in plain integers. [code]>>[/code] rounds down, and [code]/[/code] toward 0.

@warning_ignore_start("integer_division")

const ONE_BITS := 20
## The length of a direction.
const ONE := 1 << ONE_BITS
const UP := Vector3i(0, 0, ONE)
## A whole turn, in binary angles.
const TURN := 1 << 16

const _HALF := ONE / 2
const _SQUARABLE := 1 << 30
const _INVERSE_BITS := 40
## The odd polynomial for an arc tangent from 0 to 1, highest power first.
const _ARC: Array[int] = [103897, 390584, 857610, 2668075]


## Rounds down. The divisor is positive.
static func divide(value: int, divisor: int) -> int:
	return (value - posmod(value, divisor)) / divisor


## The floor of a square root.
static func root(value: int) -> int:
	var guess := int(sqrt(value))
	if guess * guess > value:
		return guess - 1
	return guess + 1 if value - guess * guess > 2 * guess else guess


static func dot(a: Vector3i, b: Vector3i) -> int:
	return a.x * b.x + a.y * b.y + a.z * b.z


static func length(vector: Vector3i) -> int:
	return root(dot(vector, vector))


## The length seen from above.
static func across(vector: Vector3i) -> int:
	return root(vector.x * vector.x + vector.y * vector.y)


## Rounds toward zero.
static func scaled(vector: Vector3i, by: int, over: int) -> Vector3i:
	return Vector3i(vector.x * by / over, vector.y * by / over, vector.z * by / over)


## A point plus [code]way * amount / ONE[/code], to the nearest.
static func moved(point: Vector3i, way: Vector3i, amount: int) -> Vector3i:
	var x := way.x * amount + _HALF >> ONE_BITS
	var y := way.y * amount + _HALF >> ONE_BITS
	return point + Vector3i(x, y, way.z * amount + _HALF >> ONE_BITS)


static func cross(a: Vector3i, b: Vector3i) -> PackedInt64Array:
	return [a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x]


## The direction of a vector; straight up for zero.
static func unit(x: int, y: int, z: int) -> Vector3i:
	var largest := maxi(maxi(absi(x), absi(y)), absi(z))
	if largest == 0:
		return UP
	var down := 0
	var up := 1
	while largest >> down >= _SQUARABLE:
		down += 4
	while (largest >> down) * up < _SQUARABLE >> 8:
		up *= 256
	x = (x >> down) * up
	y = (y >> down) * up
	z = (z >> down) * up
	var inverse := (ONE << _INVERSE_BITS) / root(x * x + y * y + z * z)
	var half := 1 << _INVERSE_BITS - 1
	return Vector3i(
		x * inverse + half >> _INVERSE_BITS,
		y * inverse + half >> _INVERSE_BITS,
		z * inverse + half >> _INVERSE_BITS
	)


## The heading of a stick, as a binary angle.
static func aim_of(stick: Vector2i) -> int:
	var size := stick.abs()
	var ratio := (mini(size.x, size.y) << ONE_BITS) / maxi(maxi(size.x, size.y), 1)
	var squared := ratio * ratio >> ONE_BITS
	var series := 0
	for term: int in _ARC:
		series = term - (series * squared >> ONE_BITS)
	var angle := (series * ratio >> ONE_BITS) + 128 >> 8
	if size.x > size.y:
		angle = TURN / 4 - angle
	if stick.y < 0:
		angle = TURN / 2 - angle
	return (-angle if stick.x < 0 else angle) & TURN - 1
