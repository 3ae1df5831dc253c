// The inside of a portal.
shader_type spatial;
render_mode unshaded, cull_disabled;

uniform vec3 glow : source_color;

void fragment() {
	vec2 point = 2.0 * UV - 1.0;
	float radius = length(point);
	float arms = 0.5 + 0.5 * sin(3.0 * atan(point.y, point.x) + 11.0 * radius + 2.5 * TIME);
	ALBEDO = mix(glow * (0.6 + 0.4 * arms), vec3(1.0), (1.0 - radius) * (0.5 + 0.5 * arms));
	ALPHA = (0.7 + 0.25 * arms) * step(radius, 0.95);
}
