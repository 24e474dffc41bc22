"""The variables that GLSL's compatibility profile declares and its core profile does not."""

CONSTANTS = {
    "gl_MaxLights": 8,
    "gl_MaxClipPlanes": 8,
    "gl_MaxTextureUnits": 8,
    "gl_MaxTextureCoords": 8,
    "gl_MaxVaryingFloats": 64,
}

STRUCTS = {
    "gl_DepthRangeParameters": "float near, far, diff;",
    "gl_PointParameters": "float size, sizeMin, sizeMax, fadeThresholdSize, "
    "distanceConstantAttenuation, distanceLinearAttenuation, distanceQuadraticAttenuation;",
    "gl_MaterialParameters": "vec4 emission, ambient, diffuse, specular; float shininess;",
    "gl_LightSourceParameters": "vec4 ambient, diffuse, specular, position, halfVector; "
    "vec3 spotDirection; float spotExponent, spotCutoff, spotCosCutoff, constantAttenuation, "
    "linearAttenuation, quadraticAttenuation;",
    "gl_LightModelParameters": "vec4 ambient;",
    "gl_LightModelProducts": "vec4 sceneColor;",
    "gl_LightProducts": "vec4 ambient, diffuse, specular;",
    "gl_FogParameters": "vec4 color; float density, start, end, scale;",
}

_MATRICES = {
    "ModelView": "mat4",
    "Projection": "mat4",
    "ModelViewProjection": "mat4",
    "Texture": "mat4[8]",
}
_SIDES = ("Front", "Back")

UNIFORMS = {
    **{
        f"gl_{name}Matrix{form}": matrix
        for name, matrix in _MATRICES.items()
        for form in ("", "Inverse", "Transpose", "InverseTranspose")
    },
    "gl_NormalMatrix": "mat3",
    "gl_NormalScale": "float",
    "gl_DepthRange": "gl_DepthRangeParameters",
    "gl_ClipPlane": "vec4[8]",
    "gl_Point": "gl_PointParameters",
    "gl_LightSource": "gl_LightSourceParameters[8]",
    "gl_LightModel": "gl_LightModelParameters",
    **{f"gl_{side}Material": "gl_MaterialParameters" for side in _SIDES},
    **{f"gl_{side}LightModelProduct": "gl_LightModelProducts" for side in _SIDES},
    **{f"gl_{side}LightProduct": "gl_LightProducts[8]" for side in _SIDES},
    "gl_TextureEnvColor": "vec4[8]",
    **{f"gl_{space}Plane{axis}": "vec4[8]" for space in ("Eye", "Object") for axis in "STRQ"},
    "gl_Fog": "gl_FogParameters",
}

# An array written with `[]` is as long as the shader's use of it needs.
_COLOURS = {"gl_Color": "vec4", "gl_SecondaryColor": "vec4"}
_INTERPOLATED = {"gl_TexCoord": "vec4[]", "gl_FogFragCoord": "float"}
MAX_SIZED_BY_USE = 8

INPUTS = {
    "vert": {
        "gl_Vertex": "vec4",
        "gl_Normal": "vec3",
        **_COLOURS,
        "gl_FogCoord": "float",
        **{f"gl_MultiTexCoord{unit}": "vec4" for unit in range(8)},
    },
    "frag": {**_COLOURS, **_INTERPOLATED},
}
_VARYINGS = {
    **{f"gl_{side}{colour}": "vec4" for side in _SIDES for colour in ("Color", "SecondaryColor")},
    **_INTERPOLATED,
    "gl_ClipVertex": "vec4",
}
OUTPUTS = {
    "vert": _VARYINGS,
    "tese": _VARYINGS,
    "geom": _VARYINGS,
    "frag": {"gl_FragColor": "vec4", "gl_FragData": "vec4[]"},
}

# Each stage declares only the old varyings that it uses. To agree all the same, they lie at fixed
# distances from the end of the shader's own.
VARYING_OFFSETS = {
    "gl_FrontColor": 0,
    "gl_Color": 0,
    "gl_FrontSecondaryColor": 1,
    "gl_SecondaryColor": 1,
    "gl_FogFragCoord": 2,
    "gl_TexCoord": 3,
    "gl_BackColor": 3 + MAX_SIZED_BY_USE,
    "gl_BackSecondaryColor": 4 + MAX_SIZED_BY_USE,
    "gl_ClipVertex": 5 + MAX_SIZED_BY_USE,
}
