// Vertex colours, a little mottled. They glow by their lack of alpha, and may sway in the wind.
shader_type spatial;

#include "res://addons/truestep/look/noise.gdshaderinc"

uniform float sway = 0.0;

varying vec3 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
	VERTEX.x += sway * VERTEX.y * sin(1.7 * TIME + 0.3 * (place.x + place.z));
}

void fragment() {
	vec3 colour = OUTPUT_IS_SRGB ? COLOR.rgb : pow(COLOR.rgb, vec3(2.2));
	ALBEDO = colour * (0.95 + 0.1 * noise(place.xz * 0.9 + place.y * 1.7));
	EMISSION = colour * (1.0 - COLOR.a);
	ROUGHNESS = 1.0;
	SPECULAR = 0.1;
}
