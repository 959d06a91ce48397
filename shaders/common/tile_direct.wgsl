// The tile core for software adapters, with the contract of tile.wgsl.
//
// There a load is cheap when all threads share its address and dear when they do not, and workgroup
// memory is no faster than the rest. So the threads of a workgroup take neighbouring blocks of the
// same sixteen rows: A is shared, and each load of B serves four blocks.

override SIDE: u32 = 8u;
override TILE_THREADS: u32 = SIDE;

struct Sums {
    c: mat4x4f,
    a_sums: vec4f,
}

fn add_product(sums: Sums, a: mat4x4f, b: mat4x4f) -> Sums {
    return Sums(sums.c + b * transpose(a), sums.a_sums + a[0] + a[1] + a[2] + a[3]);
}

fn multiply_tile(tile: vec2u, thread: u32, k_start: u32, k_end: u32) {
    let i = 4u * tile.y;
    let j = SIDE * tile.x + thread;
    var s0 = Sums();
    var s1 = Sums();
    var s2 = Sums();
    var s3 = Sums();
    for (var k = k_start; k < k_end; k++) {
        let b = load_b(k, j);
        s0 = add_product(s0, load_a(i, k), b);
        s1 = add_product(s1, load_a(i + 1u, k), b);
        s2 = add_product(s2, load_a(i + 2u, k), b);
        s3 = add_product(s3, load_a(i + 3u, k), b);
    }
    var sums = array(s0, s1, s2, s3);
    for (var block = 0u; block < 4u; block++) {
        store_c(i + block, j, sums[block].c, sums[block].a_sums);
    }
}
