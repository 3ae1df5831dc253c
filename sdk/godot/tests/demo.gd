extends "puppet.gd"
## A puppet that runs the project's main scene.


func start_demo() -> void:
	world = load(ProjectSettings.get_setting("application/run/main_scene")).instantiate()
	connection = world.get_node("Connection")
	player = world.get_node("Player")
	others = world.get_node("Actors")
	root.add_child(world)


func tap(label: String) -> void:
	key(label, true)
	key(label, false)


## Replaces the text of a field.
func fill(path: String, text: String) -> void:
	(world.get_node(path) as LineEdit).text = text


## All the text on the screen, but for the name plates.
func texts() -> Array:
	var labels := world.find_children("*", "Label", true, false)
	return (
		labels
		. filter(func(label: Label) -> bool: return label.is_visible_in_tree())
		. map(func(label: Label) -> String: return label.text)
	)


## The height of the tallest mesh on the terrain, leaving out the ground.
func tallest_building() -> float:
	var tallest := 0.0
	var parts := world.get_node("Terrain").find_children("*", "MeshInstance3D", true, false)
	for part: MeshInstance3D in parts:
		if part.mesh and not part.material_override:
			tallest = maxf(tallest, part.mesh.get_aabb().size.y)
	return tallest
