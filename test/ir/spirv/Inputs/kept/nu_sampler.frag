// The sampled image keeps NonUniform.
#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding=0) uniform texture2D t; layout(binding=1) uniform sampler s[4];
layout(location=0) flat in int i; layout(location=1) in vec2 uv; layout(location=0) out vec4 o;
void main(){ o = texture(nonuniformEXT(sampler2D(t, s[i])), uv); }
