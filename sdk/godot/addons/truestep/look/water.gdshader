// Rippling water that darkens with depth and foams at the shore. It needs no depth texture.
shader_type spatial;

#include "chunk.gdshaderinc"
#include "noise.gdshaderinc"

uniform vec3 shallow : source_color = vec3(0.27, 0.62, 0.64);
uniform vec3 deep : source_color = vec3(0.08, 0.3, 0.48);

varying vec3 place;

void vertex() {
	place = (MODEL_MATRIX * vec4(VERTEX, 1.0)).xyz;
}

void fragment() {
	float depth = place.y - terrain_height(UV);
	vec2 ripple = vec2(noise(place.xz * 0.9 + TIME * 0.35), noise(place.zx * 1.3 - TIME * 0.3)) - 0.5;
	float foam = 1.0 - smoothstep(0.03, 0.14, depth + 0.12 * ripple.x);
	ALBEDO = mix(mix(shallow, deep, smoothstep(0.0, 2.5, depth)), vec3(0.95), 0.7 * foam);
	ALPHA = mix(0.5, 0.93, smoothstep(0.0, 1.5, depth));
	NORMAL = normalize(mat3(VIEW_MATRIX) * vec3(0.16 * ripple.x, 1.0, 0.16 * ripple.y));
	ROUGHNESS = 0.15;
}
