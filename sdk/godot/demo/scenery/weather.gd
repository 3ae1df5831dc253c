extends WorldEnvironment
## Gives each zone its own sky, light and fog.

## The zenith, the horizon, the sun, the shade, and how far one sees.
const MOODS: Dictionary[String, Array] = {
	"town": [Color("4f93e0"), Color("d9e4e6"), Color("e6d2ae"), Color("98a2bd"), 170.0],
	"field": [Color("4b8ad6"), Color("f0dfc2"), Color("f2d19e"), Color("8f9cbd"), 170.0],
	"crypt": [Color("0b0c24"), Color("352b57"), Color("6672a8"), Color("5a5285"), 80.0],
}

@export var sun: DirectionalLight3D


func change_to(place: String) -> void:
	var mood: Array = MOODS.get(place, MOODS.town)
	var sky := environment.sky.sky_material as ShaderMaterial
	sky.set_shader_parameter("zenith", mood[0])
	sky.set_shader_parameter("horizon", mood[1])
	environment.fog_light_color = mood[1]
	sun.light_color = mood[2]
	environment.ambient_light_color = mood[3]
	environment.fog_depth_begin = mood[4] / 6
	environment.fog_depth_end = mood[4]
