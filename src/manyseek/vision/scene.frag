#version 330
// Grass on the ground and in shadows, and a grain on everything else.

const int THING = 1;
const vec3 LUSH = vec3(0.27, 0.39, 0.16), DRY = vec3(0.5, 0.48, 0.28);

uniform int surface;
uniform vec3 sky;
uniform sampler2D mottle;

in vec3 position, colour;
in float haze;
out vec4 pixel;

void main() {
    vec3 noise = texture(mottle, surface == THING ? (position.xy + position.zz * vec2(0.7, -0.9)) / 30 : position.xy / 47).rgb;
    vec3 tint = surface == THING ? vec3(0.6 + 0.8 * noise.r) : mix(LUSH, DRY, noise.g) * (0.75 + 0.5 * noise.r);
    pixel = vec4(mix(colour * tint, sky, haze), 1);
}
