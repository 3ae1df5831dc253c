// Value noise from 0 to 1, which repeats every 256 units so that it stays exact far from the origin.

float hash(vec2 cell) {
	vec3 p = fract(mod(cell, 256.0).xyx * 0.1031);
	p += dot(p, p.yzx + 33.33);
	return fract((p.x + p.y) * p.z);
}

float noise(vec2 point) {
	vec2 cell = floor(point);
	vec2 part = smoothstep(0.0, 1.0, point - cell);
	float near = mix(hash(cell), hash(cell + vec2(1.0, 0.0)), part.x);
	float far = mix(hash(cell + vec2(0.0, 1.0)), hash(cell + 1.0), part.x);
	return mix(near, far, part.y);
}
