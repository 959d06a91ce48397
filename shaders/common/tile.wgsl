// The tiled product C = A B that every matrix kernel is built on, in blocks of 4 x 4.
//
// A kernel defines where its operands come from and where the result goes:
//   load_a(i, k)  block (i, k) of A; element d is the column 4k + d
//   load_b(k, j)  block (k, j) of B; element d is the row 4k + d
//   store_c(i, j, c, a_sums)  block (i, j) of C by rows, and the sums of A's four rows
//
// A workgroup of SIDE x SIDE threads makes as many blocks, one a thread. It stages DEPTH blocks of
// the reduction at a time, laid out so that neighbouring threads read neighbouring quads.

override SIDE: u32 = 8u;
override TILE_THREADS: u32 = SIDE * SIDE;
override STAGED_QUADS: u32 = 4u * DEPTH * SIDE;
const DEPTH = 4u;

var<workgroup> staged_a: array<vec4f, STAGED_QUADS>;
var<workgroup> staged_b: array<vec4f, STAGED_QUADS>;

// `tile` is (column, row); the reduction runs over blocks k_start..k_end.
fn multiply_tile(tile: vec2u, thread: u32, k_start: u32, k_end: u32) {
    let corner = tile * SIDE;
    let x = thread % SIDE;
    let y = thread / SIDE;
    let slot = 4u * (y % DEPTH) * SIDE + x;
    var c0 = vec4f();
    var c1 = vec4f();
    var c2 = vec4f();
    var c3 = vec4f();
    var a_sums = vec4f();

    for (var k = k_start; k < k_end; k += DEPTH) {
        let staged_k = k + y % DEPTH;
        var block = mat4x4f();
        if y < DEPTH {
            if staged_k < k_end {
                block = load_a(corner.y + x, staged_k);
            }
            staged_a[slot] = block[0];
            staged_a[slot + SIDE] = block[1];
            staged_a[slot + 2u * SIDE] = block[2];
            staged_a[slot + 3u * SIDE] = block[3];
        } else if y < 2u * DEPTH {
            if staged_k < k_end {
                block = load_b(staged_k, corner.x + x);
            }
            staged_b[slot] = block[0];
            staged_b[slot + SIDE] = block[1];
            staged_b[slot + 2u * SIDE] = block[2];
            staged_b[slot + 3u * SIDE] = block[3];
        }
        workgroupBarrier();
        for (var d = 0u; d < 4u * DEPTH; d++) {
            let a = staged_a[d * SIDE + y];
            let b = staged_b[d * SIDE + x];
            c0 = fma(a.xxxx, b, c0);
            c1 = fma(a.yyyy, b, c1);
            c2 = fma(a.zzzz, b, c2);
            c3 = fma(a.wwww, b, c3);
            a_sums += a;
        }
        workgroupBarrier();
    }
    store_c(corner.y + y, corner.x + x, mat4x4f(c0, c1, c2, c3), a_sums);
}
