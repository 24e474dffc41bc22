// nonuniformEXT applied by the caller to an index that the callee uses, so only the index is decorated.
// After inlining, NonUniform is still on the index, the access chain or the sampled image.
#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;
layout(binding = 0) uniform sampler2D maps[];
vec4 albedo(int slot) { return texture(maps[slot], uv); }
void main() { colour = albedo(nonuniformEXT(material)); }
