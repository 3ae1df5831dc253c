extends RefCounted
## The meshes of trees, grass and flowers.

const Kit := preload("../kit.gd")

const _BARK := Color("6b4a33")


static func pine() -> Mesh:
	var kit := Kit.new()
	kit.drum(Vector3.DOWN, 0.6, 3.4, _BARK)
	for tier: int in 4:
		var green := Color("245a3c").lerp(Color("4c8c47"), tier / 3.0)
		kit.cone(Vector3(0, 2.1 + 1.4 * tier, 0), 4.6 - 0.95 * tier, 2.7, green)
	return kit.take_mesh()


static func oak(leaves: Color) -> Mesh:
	var kit := Kit.new()
	kit.drum(Vector3.DOWN, 0.7, 4.5, _BARK)
	kit.ball(Vector3(0, 5.2, 0), Vector3(4, 3.4, 4), leaves.lightened(0.08))
	for bough: int in 4:
		var at := Vector3(1.5, 3.7 + 0.2 * bough, 0).rotated(Vector3.UP, 1.6 * bough)
		kit.ball(at, Vector3(2.8, 2.3, 2.8), leaves.darkened(0.05 * bough), at)
	return kit.take_mesh()


## Blades of grass, with flowers unless their colour is clear.
static func tuft(petals := Color.TRANSPARENT) -> Mesh:
	var kit := Kit.new()
	for blade: int in 4:
		kit.place = Transform3D(Basis(Vector3.UP, 1.7 * blade))
		var height := 0.3 + 0.05 * blade
		var green := Color("6fa33f").lerp(Color("a6c456"), blade / 3.0)
		kit.spike(Vector3(0, 0.14, 0.11), Vector3(0.09, height, 0.05), green, Vector3(0.35, 0, 0))
		if petals.a and blade % 2:
			kit.spike(Vector3(0, height, 0.16), Vector3(0.2, 0.1, 0.2), petals, Vector3(0.3, 0, 0))
	return kit.take_mesh()
