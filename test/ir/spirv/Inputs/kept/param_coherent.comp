// The image accesses through the coherent volatile parameter stay so.
#version 450
layout(binding=0) uniform writeonly iimage2D im;
layout(binding=1) buffer B { int r; };
void put(coherent volatile writeonly iimage2D p) { imageStore(p, ivec2(0), ivec4(r)); }
void main(){ put(im); }
