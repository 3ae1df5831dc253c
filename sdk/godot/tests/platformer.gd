extends "puppet.gd"
## A puppet with the platformer's vectors, and with many players.

const Physics := preload("res://addons/truestep/platformer/physics.gd")
const Tuning := preload("res://addons/truestep/platformer/tuning.gd")

var players: Dictionary[String, TruestepPlayer] = {}


## Adds a player that has no terrain, camera or input.
func add_player(player_name: String, port: int) -> void:
	world = world if world else Node3D.new()
	if not world.is_inside_tree():
		root.add_child(world)
	var added := TruestepPlayer.new()
	added.connection = TruestepConnection.new()
	added.connection.player_name = player_name
	added.connection.port = port
	added.takes_input = false
	added.wants_platformer = true
	world.add_child(added.connection)
	world.add_child(added)
	players[player_name] = added
	added.placed.connect(
		func(change: TruestepChange) -> void: heard.append([player_name, "placed", change.cause])
	)


## The trail and the last body of each run in bodies.json.
func runs(lists: Dictionary) -> Array:
	var ground := TruestepGround.new()
	var chunk := TruestepChunk.new()
	var packed := Marshalls.base64_to_raw(lists.chunks[0].zlib)
	chunk.read(packed.decompress_dynamic(-1, FileAccess.COMPRESSION_DEFLATE))
	chunk.index_some()
	ground.add(chunk)
	for solid: Array in lists.solids:
		var stone := TruestepStatus.new()
		stone.kind = Truestep.Kind.STONE
		stone.point_cm = Vector3i(solid[0], solid[1], 0)
		stone.radius_cm = solid[2]
		ground.obstacles[ground.obstacles.size()] = stone
	return lists.runs.map(_run.bind(ground, lists))


func _run(run: Dictionary, ground: TruestepGround, lists: Dictionary) -> Array:
	var settings: Dictionary = lists.settings[run.settings]
	var physics := Physics.new(
		ground, Tuning.new(settings.rules, settings.tick_hz, settings.version)
	)
	for row: Array in lists.platforms:
		physics.put(TruestepPlatform.new(row))
	physics.body.read(run.body)
	var trail := []
	for leg: Array in run.legs:
		for beat: int in int(leg[3]):
			physics.step(Vector2i(leg[0], leg[1]), leg[2] and beat == 0)
		trail.append([physics.body.feet.x, physics.body.feet.y, physics.body.feet.z])
	return [trail, _words_of(physics.body)]


static func _words_of(body: TruestepBody) -> Array:
	var words := [body.beat, body.feet.x, body.feet.y, body.feet.z, body.heading]
	words += [body.velocity.x, body.velocity.y, body.velocity.z, body.drift.x, body.drift.y]
	words += [body.footing, body.surface, body.platform, body.grip, body.coyote_ticks]
	words += [body.buffer_ticks, body.stick.x, body.stick.y, body.aim, int(body.unsettled)]
	return words + [body.checks, body.speed_sub_s, body.gates, body.held_until]
