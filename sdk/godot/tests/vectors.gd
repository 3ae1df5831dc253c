extends RefCounted
## Answers the questions of sdk/vectors, and others that need no server. The tests compare.

var _ground := TruestepGround.new()


## What a stream decodes to when it comes a byte at a time, and any fault.
func decode(hex: String) -> Array:
	var wire := TruestepWire.new()
	var messages := []
	for byte: int in hex.hex_decode():
		messages.append_array(wire.decode([byte]))
	return [_with_hex(messages), wire.fault]


func repack(hex: String) -> String:
	var msgpack := TruestepMsgpack.new()
	return msgpack.pack(msgpack.unpack(hex.hex_decode())).hex_encode()


## Why a session ends on a stream.
func ending(hex: String) -> Array:
	var session := TruestepSession.new()
	session.receive(hex.hex_decode(), 0)
	return [session.end_reason, session.end_detail]


func views(vectors: Array) -> Array:
	var sight := TruestepSight.new()
	var known := []
	for view: Dictionary in vectors:
		sight.apply(view.time_ms, view.records.hex_decode())
		known.append(([] + sight.actors.values()).map(_describe.bind(view.time_ms + 100)))
	return known


func clock(start: Dictionary, pongs: Array) -> Array:
	var estimate := TruestepClock.new(start.server_ms, start.local_ms)
	var answers := []
	for each: Dictionary in pongs:
		estimate.steady = each.steady
		estimate.measure(each.pong[0], each.pong[1], each.pong[2], each.local_ms)
		answers.append([estimate.round_trip_ms, estimate.now_ms(each.local_ms + 400)])
	return answers


## The keys' angle, and how far the camera has turned after a second, in degrees.
func steer(keys: int) -> Array:
	var controls := TruestepControls.new()
	controls.keys = keys
	var degrees := rad_to_deg(controls.key_heading())
	controls.follow_keys(1000)
	return [degrees, rad_to_deg(angle_difference(0, controls.camera_heading))]


func gate(name: String) -> Dictionary:
	var bit: int = Truestep.Gate[name.to_upper()]
	return {
		"bit": bit,
		"turn": bit & TruestepControls.BLOCKS_TURN,
		"act": bit & TruestepControls.BLOCKS_ACT,
		"camera": bit & TruestepControls.BLOCKS_CAMERA,
		"goal": bit & TruestepControls.CLEARS_GOAL,
		"keys": bit & TruestepControls.CLEARS_KEYS,
	}


func hold(chunks: Array, solids: Array = []) -> void:
	_ground = TruestepGround.new()
	for each: Dictionary in chunks:
		var chunk := TruestepChunk.new()
		var packed := Marshalls.base64_to_raw(each.zlib)
		chunk.read(packed.decompress_dynamic(-1, FileAccess.COMPRESSION_DEFLATE))
		chunk.index_some()
		_ground.cell_cm = chunk.cell_cm
		_ground.add(chunk)
	for solid: Array in solids:
		var stone := TruestepStatus.new()
		stone.kind = Truestep.Kind.STONE
		stone.point_cm = Vector3i(solid[0], solid[1], 0)
		stone.radius_cm = solid[2]
		_ground.obstacles[_ground.obstacles.size()] = stone


func probe(probes: Array) -> Array:
	return probes.map(func(each: Dictionary) -> Dictionary: return _probe(_point(each.at)))


func are_clear(ways: Array) -> Array:
	return ways.map(
		func(way: Array) -> bool:
			return not TruestepCollision.first_hit(_ground, _point(way), _point(way.slice(2)))
	)


## A click's walk, in frames of these lengths in turn: where it ends, and the packets sent.
func walk(from: Array, to: Array, frames_ms: Array, total_ms: float) -> Array:
	var walker := TruestepWalker.new()
	var packets := []
	walker.ground = _ground
	walker.controls = TruestepControls.new()
	walker.controls.route = [_point(to)]
	walker.sending.connect(packets.append)
	walker.change(
		TruestepChange.new([66, 1, 2, int(from[0]), int(from[1]), 115200, 0, 0, 0, 0, null])
	)
	var frame := TruestepModel.Frame.new()
	var count := 0
	while frame.stamp_ms < total_ms:
		frame.elapsed_ms = frames_ms[count % frames_ms.size()]
		frame.stamp_ms += frame.elapsed_ms
		walker.advance(frame)
		count += 1
	return [[walker.point_cm().x, walker.point_cm().y], packets]


## What a running player sends when it wakes from a freeze, and finds more of a stream waiting.
func wake(first_hex: String, waiting_hex: String, freeze_ms: float) -> String:
	var session := TruestepSession.new()
	session.receive(first_hex.hex_decode(), 0)
	session.ground.chunks = _ground.chunks
	session.update(0)
	session.controls.keys = Truestep.Keys.UP
	session.update(100)
	session.take_output()
	session.receive(waiting_hex.hex_decode(), 100 + freeze_ms)
	session.update(100 + freeze_ms)
	return session.take_output().hex_encode()


## The waits that a client makes while no node answers, until it gives up.
func waits(patience_ms: float) -> Array:
	var route := TruestepRoute.new("127.0.0.1", 1, patience_ms)
	var delays := [route.next_delay_ms("closed", 0)]
	var now_ms := 0.0
	while delays[-1] >= 0:
		now_ms += delays[-1]
		delays.append(route.next_delay_ms("closed", now_ms))
	return delays.slice(0, -1)


func _point(pair: Array) -> Vector2i:
	return Vector2i(pair[0], pair[1])


func _probe(point: Vector2i) -> Dictionary:
	var found := {"blocked": TruestepCollision.is_blocked(_ground, point)}
	var chunk := _ground.chunk_of(point)
	if chunk:
		found.height = chunk.height_cm(point)
		found.terrain = chunk.terrain_cm(point)
		found.attribute = chunk.attribute(point)
		if is_finite(chunk.water_cm(point)):
			found.water = chunk.water_cm(point)
	return found


func _describe(status: TruestepStatus, later_ms: float) -> Dictionary:
	var later := status.point_cm_at(later_ms)
	var facts := {"x": status.point_cm.x, "y": status.point_cm.y, "z": status.point_cm.z}
	facts.heading_degrees = rad_to_deg(status.heading)
	facts.after_100_ms = [later.x, later.y]
	for field: String in "id name kind race radius_cm speed_cm_s speed_percent".split(" "):
		facts[field] = status.get(field)
	return facts.merged(
		{"walking": status.walking, "gates": status.gates, "airborne": status.airborne}
	)


func _with_hex(value: Variant) -> Variant:
	if value is PackedByteArray:
		return {"hex": value.hex_encode()}
	if value is Dictionary:
		for key: Variant in value:
			value[key] = _with_hex(value[key])
	return value.map(_with_hex) if value is Array else value
