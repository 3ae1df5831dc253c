// A gradient with still clouds, and stars if it is dark enough to see them.
shader_type sky;

#include "res://addons/truestep/look/noise.gdshaderinc"

uniform vec3 zenith : source_color;
uniform vec3 horizon : source_color;

void sky() {
	float up = max(EYEDIR.y, 0.0);
	vec2 point = EYEDIR.xz / (up + 0.2) * 1.6;
	float cloud = 0.58 * noise(point) + 0.28 * noise(point * 2.3) + 0.14 * noise(point * 5.9);
	vec3 colour = mix(horizon, zenith, smoothstep(0.0, 0.32, up));
	float star = step(0.9985, hash(floor(point * 90.0))) * step(zenith.b, 0.3);
	float cover = smoothstep(0.52, 0.68, cloud) * smoothstep(0.01, 0.12, up);
	COLOR = mix(colour + star * up * 3.0, horizon * 1.18, 0.9 * cover);
}
