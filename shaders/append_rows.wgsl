// Scales a host's rows, bound as `data`, into a ring of recent rows. One thread per row.
//
// Of every eight rows in the stream a random one is reserved for calibration. The ring has the
// training rows first and the reserved ones last, and both parts turn together.
// With ADVANCE, one thread moves the cursor past the rows instead; that is a dispatch of its own.

struct Args {
    state: Matrix,
    // x: the place in the ring. y: the rows that it holds.
    cursor: Matrix,
    // x: how many rows to append.
    count: Matrix,
    // Each column's centre, and below it one over its spread.
    scaling: Matrix,
    ring: Matrix,
    features: u32,
    // For a classifier, how many classes; else 0.
    classes: u32,
}

override ADVANCE: bool = false;

const NAN_BITS = 0x7fc00000u;
const LIMIT = 1e4;

fn reserved_lane(group: u32) -> u32 {
    return hash(group) % 8u;
}

// Reserved rows among the first `count` places.
fn reserved_before(count: u32) -> u32 {
    return count / 8u + u32(count % 8u > reserved_lane(count / 8u));
}

fn host_bits(row: u32, quad: u32) -> vec4u {
    let words = row * args.ring.columns + min(4u * quad + LANES, vec4u(args.ring.columns - 1u));
    return vec4u(data[words.x], data[words.y], data[words.z], data[words.w]);
}

fn is_usable(row: u32) -> bool {
    var usable = true;
    for (var quad = 0u; quad < args.ring.quads; quad++) {
        let is_target = 4u * quad + LANES >= vec4u(args.features);
        usable = usable && all(is_finite(host_bits(row, quad)) | (is_target & vec4(args.classes == 0u)));
    }
    let label = bitcast<f32>(data[row * args.ring.columns + args.features]);
    return usable && (args.classes == 0u || (label >= 0.0 && label < f32(args.classes) && label == floor(label)));
}

fn append(row: u32, place: u32) {
    var slot = place - reserved_before(place);
    if place % 8u == reserved_lane(place / 8u) {
        slot = args.ring.rows / 8u * 7u + place / 8u;
    }
    // A row that cannot be used keeps its place, with its targets missing.
    let usable = is_usable(row);
    let missing = select(NAN_BITS, bitcast<u32>(f32(args.classes)), args.classes > 0u);
    for (var quad = 0u; quad < args.ring.quads; quad++) {
        let bits = host_bits(row, quad);
        let scaled = (bitcast<vec4f>(bits) - load_quad(args.scaling, 0u, quad)) * load_quad(args.scaling, 1u, quad);
        let absent = select(vec4u(), vec4u(missing), 4u * quad + LANES >= vec4u(args.features));
        let value = select(absent, bitcast<vec4u>(clamp(scaled, vec4f(-LIMIT), vec4f(LIMIT))), is_finite(bits) & vec4(usable));
        store_bits(address(args.ring, slot, quad), select(vec4u(), value, real_lanes(args.ring, quad)));
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    enter_network(id.z);
    let cursor = load_bits(args.cursor.start);
    let count = load_bits(args.count.start).x;
    if !ADVANCE && id.x < count {
        append(id.x, (cursor.x + id.x) % args.ring.rows);
    } else if ADVANCE && id.x == 0u {
        let held = min(cursor.y + count, args.ring.rows);
        let training = held - reserved_before(held);
        store_bits(args.cursor.start, vec4u((cursor.x + count) % args.ring.rows, held, 0u, 0u));
        store_bits(args.state.start + WINDOW, vec4u(0u, training, network_seed(args.state), training));
    }
}
