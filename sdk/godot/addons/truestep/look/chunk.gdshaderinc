// What TruestepTerrain gives each chunk's copy of a shader material. Read it by the mesh's UV.

uniform sampler2D chunk_attributes : filter_nearest, repeat_disable;
uniform sampler2D chunk_heights : filter_nearest, repeat_disable;
uniform sampler2D chunk_water_layers : filter_nearest, repeat_disable;
uniform sampler2D chunk_water_levels : filter_nearest, repeat_disable;
uniform float chunk_metres_per_raw;

float raw_of(vec2 low_and_high) {
	return dot(round(low_and_high * 255.0), vec2(1.0, 256.0));
}

float corner_height(ivec2 corner) {
	return raw_of(texelFetch(chunk_heights, corner, 0).rg) * chunk_metres_per_raw;
}

// The Y of the bare terrain.
float terrain_height(vec2 uv) {
	ivec2 tile = clamp(ivec2(uv * 128.0), ivec2(0), ivec2(127));
	vec2 part = uv * 128.0 - vec2(tile);
	float near = corner_height(tile);
	float side = corner_height(tile + (part.x <= part.y ? ivec2(0, 1) : ivec2(1, 0)));
	float far = corner_height(tile + 1);
	return near + max(part.x, part.y) * (side - near) + min(part.x, part.y) * (far - side);
}

// The Y of the water layer, or far below the ground if there is none.
float water_height(vec2 uv) {
	int layer = int(round(texture(chunk_water_layers, uv).r * 255.0));
	if (layer == 255) {
		return -1000.0;
	}
	return raw_of(texelFetch(chunk_water_levels, ivec2(layer, 0), 0).rg) * chunk_metres_per_raw;
}

// Whether a cell is blocked (x) and whether it is safe (y).
vec2 cell_marks(vec2 uv) {
	int bits = int(round(texture(chunk_attributes, uv).r * 255.0));
	bool fine = textureSize(chunk_attributes, 0).x == 512;
	return vec2(float((bits & 1) != 0 || (fine && (bits & 192) == 128)), float((bits & 4) != 0));
}

// The same, blended between the four nearest cells.
vec2 marks(vec2 uv) {
	float cells = float(textureSize(chunk_attributes, 0).x);
	vec2 first = floor(uv * cells - 0.5) + 0.5;
	vec2 part = uv * cells - first;
	vec2 near = mix(cell_marks(first / cells), cell_marks((first + vec2(1.0, 0.0)) / cells), part.x);
	vec2 far = mix(cell_marks((first + vec2(0.0, 1.0)) / cells), cell_marks((first + 1.0) / cells), part.x);
	return mix(near, far, part.y);
}
