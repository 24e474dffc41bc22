#version 450
// Clouds at sunset: each ray is marched through a layer of noise. docs/native.md renders it.
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;

const vec3 SUN = normalize(vec3(0.45, 0.13, 1.0));

float hash(uint n) {
    n = (n ^ n >> 15) * 0x2C1B3C6Du;
    return float((n ^ n >> 13) * 0x297A2D39u >> 8) / 16777216.0;
}

float noise(vec3 p) {
    const uvec3 STEP = uvec3(1, 7919, 104729);
    uvec3 cell = uvec3(ivec3(floor(p))) * STEP;
    uint n = cell.x + cell.y + cell.z;
    vec3 f = smoothstep(0.0, 1.0, fract(p));
    vec2 near = vec2(0.0), far = vec2(0.0);
    for (uint x = 0; x < 2; x++) {
        near[x] = mix(hash(n + x), hash(n + x + STEP.y), f.y);
        far[x] = mix(hash(n + x + STEP.z), hash(n + x + STEP.y + STEP.z), f.y);
    }
    vec2 ends = mix(near, far, f.z);
    return mix(ends.x, ends.y, f.x);
}

float density(vec3 p) {
    float sum = 0.0, weight = 0.5;
    vec3 q = p * 0.8;
    for (int octave = 0; octave < 5; octave++, weight *= 0.5) {
        sum += weight * noise(q);
        q = q.yzx * 2.3 + 7.0;
    }
    return clamp((sum - 0.72 - 0.42 * p.y) * 7.0, 0.0, 1.0);
}

void main() {
    vec3 ray = normalize(vec3((uv.x - 0.5) * 1.78, 0.3 - uv.y, 1.1));
    float glare = max(dot(ray, SUN), 0.0);
    vec3 sky = mix(vec3(1.0, 0.62, 0.4), vec3(0.16, 0.3, 0.62), sqrt(clamp(ray.y * 3.0, 0.0, 1.0)));
    sky += vec3(1.0, 0.7, 0.35) * (0.35 * pow(glare, 24.0) + pow(glare, 2000.0));

    vec3 light = vec3(0.0);
    float clear = 1.0;
    for (float t = 1.0; t < 40.0 && clear > 0.02; t += 0.02 + 0.022 * t) {
        vec3 p = vec3(3.0, 0.7, 2.0) + ray * t;
        float here = p.y < 0.6 ? density(p) : 0.0;
        if (here > 0.0) {
            float lit = clamp(0.25 + here - density(p + SUN * 0.25 + vec3(0.0, 0.1, 0.0)), 0.0, 1.0);
            vec3 shade = mix(vec3(0.16, 0.17, 0.33), vec3(1.25, 0.8, 0.55), lit * exp(0.7 * min(p.y, 0.0)));
            light += clear * here * 0.6 * mix(sky, shade, exp(-0.003 * t * t));
            clear *= 1.0 - here * 0.6;
        }
    }
    colour = vec4(light + clear * sky, 1.0);
}
