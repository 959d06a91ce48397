// Per row: x is the mean square of its certificates (or of their sigmoids), y that of its features.
// Eight threads share a row, so that their loads are neighbours; a workgroup takes eight rows.

struct Args {
    features: Matrix,
    certificates: Matrix,
    scores: Matrix,
    sigmoid: u32,
}

var<workgroup> partial_sums: array<vec2f, 64>;

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    enter_network(group.z);
    let row = 8u * group.x + thread / 8u;
    var squares = vec2f();
    for (var quad = thread % 8u; quad < args.certificates.quads; quad += 8u) {
        var values = load_quad(args.certificates, row, quad);
        if args.sigmoid != 0u {
            values = select(vec4f(), sigmoid(values), real_lanes(args.certificates, quad));
        }
        squares.x += dot(values, values);
    }
    for (var quad = thread % 8u; quad < args.features.quads; quad += 8u) {
        let values = load_quad(args.features, row, quad);
        squares.y += dot(values, values);
    }
    partial_sums[thread] = squares;
    workgroupBarrier();
    if thread % 8u == 0u {
        for (var other = 1u; other < 8u; other++) {
            squares += partial_sums[thread + other];
        }
        let counts = vec2f(f32(args.certificates.columns), f32(args.features.columns));
        store_quad(args.scores, row, 0u, vec4f(squares / counts, 0.0, 0.0));
    }
}
