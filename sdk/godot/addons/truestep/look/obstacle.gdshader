// Courses of stone, in a shade of its own for each shape.
shader_type spatial;

#include "noise.gdshaderinc"

uniform vec3 light_stone : source_color = vec3(0.72, 0.67, 0.58);
uniform vec3 dark_stone : source_color = vec3(0.5, 0.47, 0.44);

varying vec3 place;
varying flat float shade;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
	shade = hash(floor(MODEL_MATRIX[3].xz / 4.0));
}

void fragment() {
	float course = floor(place.y * 2.0);
	float joint = smoothstep(0.42, 0.5, abs(fract(place.y * 2.0) - 0.5));
	float mottle = 0.16 * noise(place.xz * 1.2 + 7.0 * course) - 0.08 - 0.12 * joint;
	float near = 1.0 - smoothstep(20.0, 70.0, length(VERTEX));
	ALBEDO = mix(dark_stone, light_stone, shade) * (1.0 + mottle * near);
	ROUGHNESS = 0.95;
}
