// The yardstick for the other kernels: a copy, with `rounds` times eight independent multiply-adds
// on the way. No rounds measure bandwidth, and many measure arithmetic. One thread per quad.

struct Args {
    source: Matrix,
    destination: Matrix,
    rounds: u32,
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    let x = load_quad(args.source, 0u, id.x);
    var a = x;
    var b = 0.5 * x;
    for (var round = 0u; round < args.rounds; round += 4u) {
        a = fma(fma(fma(fma(a, x, x), x, x), x, x), x, x);
        b = fma(fma(fma(fma(b, x, x), x, x), x, x), x, x);
    }
    store_quad(args.destination, 0u, id.x, a + b);
}
