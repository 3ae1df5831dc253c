// Boards.
shader_type spatial;
render_mode cull_disabled;

#include "noise.gdshaderinc"

uniform vec3 wood : source_color = vec3(0.55, 0.4, 0.26);

varying vec2 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xz;
}

void fragment() {
	float board = floor(place.x * 2.5);
	float gap = smoothstep(0.42, 0.5, abs(fract(place.x * 2.5) - 0.5));
	float shade = 0.2 * noise(vec2(board, place.y * 0.4)) - 0.1 - 0.3 * gap;
	ALBEDO = wood * (1.0 + shade * (1.0 - smoothstep(15.0, 50.0, length(VERTEX))));
	ROUGHNESS = 0.9;
}
