// The bindings that every kernel shares. A kernel declares its own `Args`.
//
// `memory` holds one equal stretch per network, chosen by the dispatch's z. It is addressed in
// quads (16 bytes). Every matrix is row-major with its rows padded to whole quads by zeros, and a
// thread only ever stores whole quads.

struct Matrix {
    start: u32,
    rows: u32,
    quads: u32,
    columns: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<uniform> network_quads: vec4u;
@group(0) @binding(2) var<storage, read_write> memory: array<vec4u>;
@group(0) @binding(3) var<storage, read> data: array<u32>;

var<private> origin: u32 = 0u;

const LANES = vec4u(0u, 1u, 2u, 3u);

fn enter_network(network: u32) {
    origin = network * network_quads.x;
}

fn load_bits(quad: u32) -> vec4u {
    return memory[origin + quad];
}

fn store_bits(quad: u32, bits: vec4u) {
    memory[origin + quad] = bits;
}

fn load(quad: u32) -> vec4f {
    return bitcast<vec4f>(load_bits(quad));
}

fn store(quad: u32, values: vec4f) {
    store_bits(quad, bitcast<vec4u>(values));
}

fn address(m: Matrix, row: u32, quad: u32) -> u32 {
    return m.start + row * m.quads + quad;
}

// Outside a matrix, loads give zero and stores do nothing.
fn load_quad(m: Matrix, row: u32, quad: u32) -> vec4f {
    // Without a branch, a block's four loads are in flight together.
    let inside = row < m.rows && quad < m.quads;
    return select(vec4f(), load(select(0u, address(m, row, quad), inside)), inside);
}

fn store_quad(m: Matrix, row: u32, quad: u32, values: vec4f) {
    if row < m.rows && quad < m.quads {
        store(address(m, row, quad), values);
    }
}

// Block (i, j) is quad j of rows 4i to 4i + 3; element r of the result is row 4i + r.
fn load_block(m: Matrix, i: u32, j: u32) -> mat4x4f {
    let row = 4u * i;
    return mat4x4f(
        load_quad(m, row, j),
        load_quad(m, row + 1u, j),
        load_quad(m, row + 2u, j),
        load_quad(m, row + 3u, j),
    );
}

fn store_block(m: Matrix, i: u32, j: u32, block: mat4x4f) {
    let row = 4u * i;
    store_quad(m, row, j, block[0]);
    store_quad(m, row + 1u, j, block[1]);
    store_quad(m, row + 2u, j, block[2]);
    store_quad(m, row + 3u, j, block[3]);
}

// Which lanes of a quad are columns of the matrix, and not padding.
fn real_lanes(m: Matrix, quad: u32) -> vec4<bool> {
    return 4u * quad + LANES < vec4u(m.columns);
}

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}

fn sum(v: vec4f) -> f32 {
    return (v.x + v.y) + (v.z + v.w);
}

// By the exponent's bits, because Metal's fast math removes `x != x`.
fn is_finite(bits: vec4u) -> vec4<bool> {
    return (bits & vec4u(0x7f800000u)) != vec4u(0x7f800000u);
}
