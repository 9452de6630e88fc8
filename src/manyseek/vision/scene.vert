#version 330
// Places one corner of a mesh in the world, and then in the picture. Metres: east, north and up.

const int SHADOW = 2;
const vec3 SUN = normalize(vec3(0.35, -0.4, 0.85));

uniform int surface;
uniform vec3 eye;
uniform mat3 axes;  // columns: the picture's right, its up and the optical axis
uniform vec2 half_extents, clip_m, map_m;
uniform sampler2D elevation;

in vec3 corner, normal, paint, place, yaw_size_light;
out vec3 position, colour;
out float haze;

void main() {
    float c = cos(yaw_size_light.x), s = sin(yaw_size_light.x);
    mat3 turn = mat3(c, -s, 0, s, c, 0, 0, 0, 1);
    position = place + yaw_size_light.y * (turn * corner);
    colour = paint * yaw_size_light.z * (0.6 + 0.55 * max(dot(normalize(turn * normal), SUN), 0));
    if (surface == SHADOW) {
        position.xy -= SUN.xy / SUN.z * max(position.z - place.z, 0);
        position.z = texture(elevation, position.xy / map_m).r + 0.06;
        colour = vec3(0.62);
    }
    vec3 seen = (position - eye) * axes;
    float near = clip_m.x, far = clip_m.y;
    gl_Position = vec4(seen.xy / half_extents, (seen.z * (far + near) - 2 * far * near) / (far - near), seen.z);
    haze = seen.z / 1500;
}
