// Grass, with sand by the water, rock on cliffs, scrub where cells block and patches of earth in safe zones.
shader_type spatial;

#include "chunk.gdshaderinc"
#include "noise.gdshaderinc"

uniform vec3 grass : source_color = vec3(0.31, 0.46, 0.23);
uniform vec3 dry_grass : source_color = vec3(0.47, 0.56, 0.26);
uniform vec3 sand : source_color = vec3(0.72, 0.66, 0.48);
uniform vec3 rock : source_color = vec3(0.47, 0.45, 0.42);
uniform vec3 blocked : source_color = vec3(0.2, 0.31, 0.18);
uniform vec3 safe : source_color = vec3(0.6, 0.53, 0.4);

varying vec3 place;
varying float upright;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
	upright = NORMAL.y;
}

void fragment() {
	float broad = 0.65 * noise(place.xz * 0.05) + 0.35 * noise(place.xz * 0.21);
	float fine = noise(place.xz * 1.3);
	float grain = (noise(place.xz * 7.0) - 0.5) * (1.0 - smoothstep(5.0, 35.0, length(VERTEX)));
	vec2 marked = smoothstep(0.35, 0.65, marks(UV) + 0.4 * (fine - 0.5));
	vec3 colour = mix(grass, dry_grass, smoothstep(0.25, 0.8, broad));
	colour = mix(colour, safe, 0.9 * marked.y * smoothstep(0.42, 0.55, broad + 0.12 * (fine - 0.5)));
	colour = mix(colour, blocked, 0.85 * marked.x);
	colour = mix(sand, colour, smoothstep(0.3, 0.7, place.y - water_height(UV) + 0.3 * fine));
	float strata = 0.8 + 0.35 * noise(vec2(broad * 6.0, place.y * 1.2));
	colour = mix(rock * strata, colour, smoothstep(0.74, 0.84, upright + 0.06 * (fine - 0.5)));
	ALBEDO = colour * (0.95 + 0.1 * fine + 0.12 * grain);
	ROUGHNESS = 1.0;
	SPECULAR = 0.1;
}
