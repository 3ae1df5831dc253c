extends SceneTree
## Measures the CPU time of each frame while the add-on's scene joins and builds its terrain.
##
## After "--": the server's port. It needs Linux, whose count leaves out waits for a busy core.

var _frames_ms: Array[float] = []
var _spent_ms := 0.0


func _initialize() -> void:
	var world := preload("res://addons/truestep/world.tscn").instantiate()
	var connection: TruestepConnection = world.get_node("Connection")
	var terrain: TruestepTerrain = world.get_node("Terrain")
	connection.port = int(OS.get_cmdline_user_args()[0])
	connection.cache_folder = ""
	connection.disconnected.connect(quit.bind(1).unbind(2))
	Engine.max_fps = 60
	root.add_child(world)
	await connection.zone_entered
	_frames_ms.clear()
	while not (connection.is_playing() and terrain.is_built()):
		await process_frame
	_frames_ms.sort()
	var figures := [connection.ground.chunks.size(), _frames_ms.size()]
	figures += [_frames_ms[_frames_ms.size() >> 1], _frames_ms[-1]]
	print("%d chunks in %d frames: median %.1f ms, longest %.1f ms" % figures)
	quit()


func _process(_delta: float) -> bool:
	var counts := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ).get_line()
	var spent_ms := counts.get_slice(" ", 0).to_float() / 1e6
	_frames_ms.append(spent_ms - _spent_ms)
	_spent_ms = spent_ms
	return false
