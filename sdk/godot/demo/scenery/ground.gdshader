// Meadow, with sand by the water, rock on cliffs, and a town's cobbled streets and roads.
shader_type spatial;

#include "res://addons/truestep/look/chunk.gdshaderinc"
#include "res://addons/truestep/look/noise.gdshaderinc"

uniform vec2 town;
uniform vec3 grass : source_color = vec3(0.27, 0.47, 0.22);
uniform vec3 dry_grass : source_color = vec3(0.5, 0.61, 0.25);
uniform vec3 earth : source_color = vec3(0.69, 0.58, 0.39);
uniform vec3 rock : source_color = vec3(0.48, 0.47, 0.48);
uniform vec3 cobble : source_color = vec3(0.66, 0.61, 0.54);

varying vec3 place;
varying float upright;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
	upright = NORMAL.y;
}

float cobbles(vec2 point) {
	point += 0.25 * noise(point * 0.8);
	point.x += 0.5 * floor(point.y);
	float joint = smoothstep(0.4, 0.62, length(fract(point) - 0.5));
	return 0.2 * hash(floor(point)) - 0.05 - 0.22 * joint;
}

void fragment() {
	float near = 1.0 - smoothstep(10.0, 55.0, length(VERTEX));
	float broad = 0.6 * noise(place.xz * 0.06) + 0.4 * noise(place.xz * 0.27);
	float fine = noise(place.xz * 1.4) - 0.5;
	vec2 aside = abs(place.xz - town) + 0.7 * fine;
	vec3 colour = mix(grass, dry_grass, smoothstep(0.2, 0.85, broad));
	colour = mix(earth, colour, smoothstep(1.2, 2.2, aside.x + 2.0 * (broad - 0.5)));
	colour = mix(earth, colour, smoothstep(0.3, 0.7, place.y - water_height(UV) + 0.3 * fine));
	colour = mix(rock * (0.8 + 0.4 * broad), colour, smoothstep(0.72, 0.82, upright + 0.06 * fine));
	colour *= 1.0 + 0.06 * fine + 0.08 * near * (noise(place.xz * 6.0) - 0.5);
	float street = min(min(aside.x, aside.y) - 4.5, length(aside) - 24.0);
	float paved = cell_marks(UV).y * (1.0 - smoothstep(0.0, 0.3, street));
	ALBEDO = mix(colour, cobble * (0.96 + near * cobbles(place.xz * 1.7)), paved);
	ROUGHNESS = 1.0;
	SPECULAR = 0.0;
}
