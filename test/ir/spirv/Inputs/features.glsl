// Shaders for test_features.py. A heading gives a name, the stage, the target and what the output
// must still hold.

//== textures frag vulkan1.1 OpImageSampleProjDrefImplicitLod ConstOffsets Grad.ConstOffset OpImageQueryLod OpImageSparseFetch !Function.%ResType MinLod OpImageDrefGather OpImageQuerySamples InputAttachmentIndex
#version 450
#extension GL_ARB_sparse_texture2 : require
#extension GL_ARB_sparse_texture_clamp : require
layout(binding = 0) uniform sampler2D color;
layout(binding = 1) uniform sampler2DShadow shadow;
layout(binding = 2) uniform textureCubeArray sky;
layout(binding = 3) uniform sampler plain;
layout(binding = 4) uniform isampler2DMS many;
layout(binding = 5) uniform usamplerBuffer list;
layout(binding = 6, input_attachment_index = 1) uniform subpassInput before;
layout(location = 0) in vec4 at;
layout(location = 0) out vec4 result;
vec4 through(sampler2D given) { return texture(given, at.xy, 1.5); }
void main() {
    const ivec2 offsets[4] = ivec2[](ivec2(1), ivec2(2), ivec2(-1), ivec2(0, 3));
    vec4 texel;
    int code = sparseTexelFetchARB(color, ivec2(at.xy), 1, texel);
    result = through(color) + textureProj(shadow, at) + textureGatherOffsets(color, at.xy, offsets, 2)
        + textureGradOffset(color, at.xy, at.zw, at.wz, ivec2(1, -2)) + textureGather(shadow, at.xy, at.z)
        + textureLod(samplerCubeArray(sky, plain), at, 2.0) + textureQueryLod(color, at.xy).xyxy
        + texelFetch(many, ivec2(at.xy), textureSamples(many)) + texelFetch(list, textureSize(list) - 1)
        + textureGatherOffset(color, at.xy, ivec2(at.zw)) + textureClampARB(color, at.xy, 1.0)
        + textureQueryLevels(color) + subpassLoad(before) + (sparseTexelsResidentARB(code) ? texel : at);
}

//== images comp vulkan1.3 OpImageRead OpImageWrite OpImageTexelPointer OpAtomicCompareExchange OpImageQuerySize Coherent OpArrayLength LocalSizeId|WorkgroupSize
#version 450
layout(local_size_x_id = 3) in;
layout(binding = 0, rgba8) uniform readonly image2DArray source;
layout(binding = 1, r32ui) uniform coherent uimage2D counts[2];
layout(binding = 2) uniform writeonly imageCube target;
layout(binding = 3) volatile buffer Data { int first; int rest[]; };
void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID) % imageSize(source);
    imageStore(target, at, imageLoad(source, at) + imageLoad(counts[0], at.xy));
    first = int(imageAtomicCompSwap(counts[1], at.xy, 1u, gl_WorkGroupSize.x)) + rest.length();
    memoryBarrierImage();
}

//== fragments frag vulkan1.3 InterpolateAtOffset OpDPdxFine OpFwidth OpDemoteToHelperInvocation OpTerminateInvocation OpIsHelperInvocationEXT Centroid NoPerspective Index.1 DepthGreater
#version 450
#extension GL_EXT_demote_to_helper_invocation : require
#extension GL_EXT_terminate_invocation : require
layout(location = 0) centroid in vec2 a;
layout(location = 1, component = 1) noperspective in vec2 b;
layout(location = 0, index = 1) out vec2 result;
layout(depth_greater) out float gl_FragDepth;
bool more(int i) { if (a.y > i) terminateInvocation; return i < b.x; }
void main() {
    if (a.x < 0) demote;
    int i = 0;
    do { if (b.y > i) continue; i++; } while (more(i++));
    result = interpolateAtOffset(a, b) + dFdxFine(a) + fwidth(b) + interpolateAtSample(b.x, i);
    gl_FragDepth = float(helperInvocationEXT());
}

//== precision vert vulkan1.0 Invariant NoContraction RelaxedPrecision OpMatrixTimesMatrix OpVectorTimesMatrix Normalize
#version 320 es
layout(binding = 0) uniform Camera { mat4 view; layout(row_major) mat4 model; };
layout(location = 0) in vec4 position;
layout(location = 1) in mediump vec3 normal;
layout(location = 0) precise out mediump vec3 shade;
invariant gl_Position;
void main() {
    gl_Position = view * model * position + position * view;
    shade = normalize(normal) * normal;
}

//== geometry geom vulkan1.0 OpEmitStreamVertex OpEndStreamPrimitive XfbStride Invocations.2
#version 450
layout(triangles, invocations = 2) in;
layout(points, max_vertices = 6) out;
layout(location = 0, stream = 1, xfb_buffer = 1, xfb_offset = 0) out float size;
void main() {
    for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; EmitStreamVertex(0); }
    size = 2.0; EmitStreamVertex(1); EndStreamPrimitive(1);
}

//== tessellation tesc vulkan1.0 OpControlBarrier Patch OutputVertices.3
#version 450
layout(vertices = 3) out;
layout(location = 0) out float own[];
layout(location = 1) patch out float sum;
void main() {
    own[gl_InvocationID] = gl_in[gl_InvocationID].gl_Position.x;
    barrier();
    sum = own[0] + own[1];
    gl_TessLevelOuter[gl_InvocationID] = sum;
}

//== task task vulkan1.2 OpEmitMeshTasksEXT TaskPayloadWorkgroupEXT
#version 460
#extension GL_EXT_mesh_shader : require
taskPayloadSharedEXT uint payload[4];
void main() { payload[gl_WorkGroupID.x] = 3; if (gl_WorkGroupID.y > 0) EmitMeshTasksEXT(1, 1, 1); EmitMeshTasksEXT(2, payload[0], 1); }

//== mesh mesh vulkan1.2 OpSetMeshOutputsEXT PerPrimitive OutputTriangles
#version 460
#extension GL_EXT_mesh_shader : require
layout(triangles, max_vertices = 3, max_primitives = 1) out;
layout(location = 0) perprimitiveEXT out vec3 tint[];
void main() {
    SetMeshOutputsEXT(3, 1);
    for (int i = 0; i < 3; i++) gl_MeshVerticesEXT[i].gl_Position = vec4(i);
    gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
    tint[0].yz = vec2(0.5);
}

//== rays rgen vulkan1.2 OpTraceRayKHR OpExecuteCallableKHR OpRayQueryProceedKHR OpRayQueryGetIntersectionObjectToWorldKHR ShaderRecordBuffer OpConvertUToAccelerationStructureKHR
#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Data { vec3 result; uvec2 address; };
layout(shaderRecordEXT) buffer Record { vec3 origin; };
layout(location = 0) rayPayloadEXT vec3 payload;
layout(location = 1) callableDataEXT vec3 extra;
void trace(accelerationStructureEXT into) { traceRayEXT(into, 0, 255, 0, 0, 0, origin, 0.0, vec3(1), 9.0, 0); }
void main() {
    trace(scene);
    executeCallableEXT(0, 1);
    rayQueryEXT query;
    rayQueryInitializeEXT(query, accelerationStructureEXT(address), 0, 255, payload, 0.0, extra, 9.0);
    while (rayQueryProceedEXT(query)) result += rayQueryGetIntersectionObjectToWorldEXT(query, false)[2];
}

//== any_hit rahit vulkan1.2 OpIgnoreIntersectionKHR OpTerminateRayKHR HitAttribute
#version 460
#extension GL_EXT_ray_tracing : require
hitAttributeEXT vec2 weights;
void check() { if (weights.x > 0.5) ignoreIntersectionEXT; }
void main() { check(); if (weights.y > 0.5) terminateRayEXT; }

//== addresses comp vulkan1.2 OpTypeForwardPointer Aligned.16 OpConvertUToPtr OpAtomicIAdd
#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) buffer Node { vec4 value; Node next; uint count; mat2 m; };
layout(push_constant) uniform Start { Node first; uvec2 raw; };
Node following(Node node) { return node.count > 3 ? node.next : Node(raw); }
void main() {
    vec4 total = vec4(0);
    for (Node node = first; uint64_t(node) != 0; node = following(node)) total += node.value;
    (first + 2).value = total;
    first.next = total.x > 0 ? Node(0ul) : first;
    first.m = first.m * first.m;
    atomicAdd(first.count, uvec2(first).y);
}

//== addresses_without_int64 comp vulkan1.2 OpBitcast !Int64
#version 460
#extension GL_EXT_buffer_reference_uvec2 : require
layout(buffer_reference) buffer Node { uvec2 next; float value; };
layout(push_constant) uniform Start { Node first; Node second; uint count; };
void main() {
    Node node = count > 9 ? first : second;
    for (uint i = 0; i < count; i++) node = Node(node.next + uvec2(16, 0));
    node.next = uvec2(first);
}

//== sizes comp vulkan1.2 Int8 Float16 Float64 PackDouble2x32 UnpackDouble2x32 OpShiftLeftLogical
#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { i8vec4 bytes; f16vec2 halves; int64_t wide; dvec2 precise_; uint16_t small; };
void main() {
    wide = (wide << small) + pack32(bytes) + pack16(bytes.xy) + int8_t(-3);
    halves = halves * float16_t(0.5) + unpackFloat2x16(uint(wide));
    precise_ = vec2(halves) * packDouble2x32(unpackDouble2x32(precise_.y).yx);
    bytes = bytes * int8_t(-2);
}

//== storage_only comp vulkan1.2 OpFConvert !Capability.Float16 !Capability.Int16 !Capability.Int8
#version 460
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(binding = 0) buffer Data { f16vec4 a; f16vec4 b; float16_t c; i16vec2 d; u8vec4 e; float f; float16_t g; };
void main() {
    f = vec4(a).y + ivec2(d).x + uvec4(e).z;
    b = f16vec4(vec4(a).wzyx);
    c = float16_t(2.0 * 4.0 + 0 * int(f));
    if (f > 0) g = float16_t(f); else g = c;
    f += float(g);
    d = i16vec2(ivec2(f, 3));
    e = u8vec4(uvec4(ivec2(d), 1, 2));
}

//== subgroups comp vulkan1.1 OpGroupNonUniformBallot ClusteredReduce OpGroupNonUniformQuadSwap OpGroupNonUniformElect
#version 450
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
layout(binding = 0) buffer Data { vec2 v; uvec4 mask; };
void main() {
    mask = subgroupBallot(v.x > 0);
    subgroupBarrier();
    if (subgroupElect()) v = subgroupClusteredAdd(v, 4) + subgroupQuadSwapDiagonal(v.yx);
}

//== indexing frag vulkan1.2 OpDecorate.%\w+.NonUniform RuntimeDescriptorArray
#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D textures[];
layout(binding = 1) uniform sampler plain;
layout(binding = 2) buffer Data { vec4 value; } buffers[];
layout(location = 0) flat in int index;
layout(location = 0) out vec4 result;
void main() {
    result = texture(nonuniformEXT(sampler2D(textures[index], plain)), vec2(0.5)) + buffers[nonuniformEXT(index)].value;
}

//== specialisation comp vulkan1.1 OpSpecConstantOp OpSpecConstantComposite SpecId.7 OpSpecConstantTrue
#version 450
layout(constant_id = 7) const int N = 3;
layout(constant_id = 8) const bool on = true;
layout(constant_id = 9) const float scale = 0.5;
const ivec2 both = ivec2(N, N * 2);
shared float partial[N + 1];
layout(binding = 0) buffer Data { float values[]; };
void main() {
    float local[both.y];
    int table[2] = int[](N, 4);
    for (int i = 0; i < local.length(); i++) local[i] = values[i] * scale;
    partial[N] = on ? local[int(values[0])] : table[int(values[1])];
    barrier();
    values[0] = partial[0] + both[int(values[2])];
}

//== memory_model comp vulkan1.2 MakePointerAvailable MakePointerVisible MakeTexelVisible OpAtomicLoad OpAtomicStore OpMemoryBarrier
#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 0) workgroupcoherent buffer Data { uint flag; uint value; uint many[20]; uint more[20]; };
layout(binding = 1, r32ui) uniform devicecoherent uimage2D counts;
void main() {
    if (atomicLoad(flag, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) > 0)
        value += imageLoad(counts, ivec2(0)).x;
    many = more;
    atomicAdd(flag, 1u, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
    memoryBarrier(gl_ScopeWorkgroup, gl_StorageSemanticsImage, gl_SemanticsRelease | gl_SemanticsMakeAvailable);
    atomicStore(flag, 2u, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
}

//== printing vert vulkan1.1 NonSemantic.DebugPrintf at.%v4f
#version 450
#extension GL_EXT_debug_printf : require
layout(location = 0) in vec4 position;
void main() { debugPrintfEXT("at %v4f, \"%d\"\n", position, 3); }

//== hints comp vulkan1.2 DontUnroll DontFlatten MaxIterations.9
#version 450
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer Data { int values[]; };
void main() {
    [[dont_unroll, max_iterations(9)]] for (int i = 0; i < values[0]; i++)
        [[dont_flatten]] if (values[i] > 2) values[i + 1] = 0;
}

//== opengl frag opengl OpAtomicIIncrement OpAtomicLoad AtomicCounter OriginLowerLeft UniformConstant.%\w+
#version 450
layout(binding = 0, offset = 4) uniform atomic_uint counters[2];
layout(binding = 0, offset = 0) uniform atomic_uint total;
layout(location = 0) uniform vec4 tint = vec4(1, 2, 3, 4);
struct Layer { sampler2D image; float weight; };
layout(location = 1) uniform Layer layers[2];
layout(location = 0) out vec4 result;
uint next(atomic_uint counter) { return atomicCounterIncrement(counter); }
vec4 weighed(Layer layer) { return texture(layer.image, vec2(0.5)) * layer.weight; }
void main() { result = tint * next(total) + atomicCounter(counters[0]) + weighed(layers[1]); }

//== cooperative_matrices comp vulkan1.2 OpCooperativeMatrixMulAddNV OpMatrixTimesScalar OpFAdd
#version 450
#pragma use_vulkan_memory_model
#extension GL_NV_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { uint count; float values[]; };
#define Tile fcoopmatNV<32, gl_ScopeSubgroup, 8, 8>
void main() {
    Tile a, total = Tile(0.0);
    for (uint i = 0; i < count; i++) {
        coopMatLoadNV(a, values, i * 64, 8, false);
        a[0] = 2.0;
        total = coopMatMulAddNV(a, a * 0.5, total) + Tile(values[i]);
    }
    coopMatStoreNV(total, values, 0, 8, false);
}

//== zeroed-shared comp vulkan1.3 OpConstantNull.%float OpConstantNull.%v2uint OpConstantNull.%_arr
#version 450
#extension GL_EXT_null_initializer : require
shared float single = {};
shared uvec2 pair = {};
shared int row[4] = {};
layout(binding = 0) buffer Data { float total; };
void main() { total = single + pair.y + row[gl_LocalInvocationIndex]; }

//== cooperative-lanes comp vulkan1.1 OpCooperativeMatrixStoreNV OpAccessChain.*%tiles.*%int_3
#version 450
#extension GL_NV_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 0) buffer Data { float data[]; };
void main() {
    fcoopmatNV<32, gl_ScopeSubgroup, 16, 8> tiles[2];
    coopMatLoadNV(tiles[1], data, 0, 8, false);
    tiles[1][3] += 1.0;
    coopMatStoreNV(tiles[1], data, 0, 8, false);
}
