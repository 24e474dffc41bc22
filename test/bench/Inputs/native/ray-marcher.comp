#version 450
// Spheres and boxes over a wavy floor, with normals and a highlight.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Result { vec4 result[]; };
float scene(vec3 p) {
    vec3 cell = vec3(mod(p.x, 3.0) - 1.5, p.y, mod(p.z, 3.0) - 1.5), box = abs(cell) - 0.5;
    float solid = min(length(cell - vec3(0.0, 0.8, 0.0)) - 0.4, length(max(box, 0.0)) - 0.05);
    return min(solid, p.y + 0.6 + 0.1 * sin(p.x * 2.0) * cos(p.z * 2.0));
}
void main() {
    uvec2 size = gl_NumWorkGroups.xy * gl_WorkGroupSize.xy;
    vec2 uv = vec2(gl_GlobalInvocationID.xy) / vec2(size) - 0.5;
    vec3 eye = vec3(0.2, 2.0, 0.0), ray = normalize(vec3(uv.x, -uv.y - 0.3, 1.0)), colour = vec3(0.5, 0.7, 0.9);
    float travelled = 0.0;
    for (int round = 0; round < 96 && travelled < 40.0; round++) {
        vec3 p = eye + ray * travelled;
        float gap = scene(p);
        if (gap < 0.002) {
            vec2 e = vec2(0.01, 0.0);
            vec3 normal = normalize(vec3(scene(p + e.xyy), scene(p + e.yxy), scene(p + e.yyx)) - gap);
            float light = max(dot(normal, vec3(0.6, 0.64, -0.48)), 0.0);
            colour = mix(colour, vec3(light + pow(light, 24.0)), exp(-0.05 * travelled));
            break;
        }
        travelled += gap;
    }
    result[gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x] = vec4(colour, 1.0);
}
