/* Finds the volume of a scanned mesh whose vertices are stored in no order. The twin numbers them in the
 * order that the faces use them.
 * cause: irregular-access
 * build: g++ -O2 */
#include <cstdint>
#include <cstdio>
#include <vector>

struct Vertex {
    float x, y, z, normal[3], u, v;
};
struct Face {
    uint32_t a, b, c;
};
constexpr uint32_t VERTICES = 1 << 22;

static uint32_t place_of(uint32_t vertex) {
#ifndef FIXED
    vertex *= 2654435761u;
    vertex ^= vertex % VERTICES >> 11;
#endif
    return vertex % VERTICES;
}

static double volume(const std::vector<Vertex> &vertices, const std::vector<Face> &faces) {
    double sum = 0;
    for (const Face &face : faces) {
        const Vertex a = vertices[face.a], b = vertices[face.b], c = vertices[face.c]; /* guilty */
        float x = b.y * c.z - b.z * c.y, y = b.z * c.x - b.x * c.z;                    /* guilty */
        sum += a.x * x + a.y * y + a.z * (b.x * c.y - b.y * c.x);                      /* guilty */
    }
    return sum / 6;
}

int main() {
    std::vector<Vertex> vertices(VERTICES);
    std::vector<Face> faces(VERTICES / 3);
    for (uint32_t i = 0; i < VERTICES; i++)
        vertices[place_of(i)] = {float(i % 2048), float(i / 2048), float(i % 7)};
    for (uint32_t i = 0; i < faces.size(); i++)
        faces[i] = {place_of(3 * i), place_of(3 * i + 1), place_of(3 * i + 2)};
    double checksum = 0;
    for (uint32_t edit = 0; edit < 40; edit++) {
        vertices[place_of(edit)].z += 1;
        checksum += volume(vertices, faces);
    }
    std::printf("%.0f\n", checksum);
}
