//! What a GPU needs to know to run a kernel.

use bytemuck::NoUninit;

use crate::plan::Matrix;

/// The text of some files in `shaders/`, joined.
macro_rules! wgsl {
    ($($file:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $file, ".wgsl"))),+)
    };
}
pub(crate) use wgsl;

/// One dispatch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The kernel's name, which is its shader file's.
    pub name: &'static str,
    /// The shader, in pieces to be joined.
    pub pieces: Vec<&'static str>,
    /// Values for its `override` constants.
    pub constants: Vec<(&'static str, u32)>,
    /// The bytes of its `Args`.
    pub arguments: Vec<u8>,
    /// Workgroups along x and y. Networks go along z.
    pub workgroups: [u32; 2],
}

impl Launch {
    pub(super) fn new(name: &'static str, source: &'static str) -> Self {
        let pieces = vec![wgsl!("common/memory", "common/state"), source];
        Self { name, pieces, constants: Vec::new(), arguments: Vec::new(), workgroups: [1, 1] }
    }

    /// The whole shader.
    pub fn source(&self) -> String {
        self.pieces.concat()
    }

    pub(super) fn with(mut self, piece: &'static str) -> Self {
        self.pieces.push(piece);
        self
    }

    pub(super) fn constant(mut self, name: &'static str, value: u32) -> Self {
        self.constants.push((name, value));
        self
    }

    /// Adds the loads and stores for these matrices, which may be f16.
    pub(super) fn activations(self, matrices: impl IntoIterator<Item = Matrix>) -> Self {
        let some_are_half = matrices.into_iter().any(Matrix::is_half);
        self.with(wgsl!("common/activations")).constant("SOME_ARE_HALF", some_are_half.into())
    }

    /// Appends a member of `Args`. Each is a struct or a `vec4`, which WGSL aligns to 16 bytes.
    pub(super) fn argument(mut self, member: &impl NoUninit) -> Self {
        self.arguments.extend_from_slice(bytemuck::bytes_of(member));
        self.arguments.resize(self.arguments.len().next_multiple_of(16), 0);
        self
    }

    pub(super) fn workgroups(self, x: u32, y: u32) -> Self {
        Self { workgroups: [x, y], ..self }
    }

    /// Covers that many threads with workgroups of 64.
    pub(super) fn threads(self, count: u32) -> Self {
        self.workgroups(count.div_ceil(64), 1)
    }

    /// Adds the tile core, and covers a product of that shape with its tiles.
    pub(super) fn tiled(self, tiling: Tiling, rows: u32, columns: u32) -> Self {
        let tile = tiling.tile(rows, columns);
        let [across, down] = tile.count(rows, columns);
        tile.add_to(self).workgroups(across, down)
    }
}

/// How the matrix kernels cut their products into tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tiling {
    /// For GPUs: small or large tiles, by each product's shape.
    Hardware,
    /// 32 × 32 outputs a workgroup, staged in workgroup memory.
    Small,
    /// 64 × 64 outputs a workgroup, staged in workgroup memory.
    Large,
    /// For software adapters: 16 × 32 outputs a workgroup, loaded directly.
    Software,
}

impl Tiling {
    /// Each with its name on the command line.
    pub const NAMED: [(&str, Self); 4] = [
        ("hardware", Self::Hardware),
        ("small", Self::Small),
        ("large", Self::Large),
        ("software", Self::Software),
    ];

    pub(super) fn tile(self, rows: u32, columns: u32) -> Tile {
        // Large tiles halve the traffic to memory, but only pay when there are enough to fill a chip.
        let fills_large = rows.min(columns) >= 48 && u64::from(rows) * u64::from(columns) >= 128 * 64 * 64;
        match (self, fills_large) {
            (Self::Small, _) | (Self::Hardware, false) => {
                Tile { core: wgsl!("common/tile"), rows: 32, columns: 32 }
            }
            (Self::Large, _) | (Self::Hardware, true) => {
                Tile { core: wgsl!("common/tile"), rows: 64, columns: 64 }
            }
            (Self::Software, _) => Tile { core: wgsl!("common/tile_direct"), rows: 16, columns: 32 },
        }
    }
}

/// The outputs of one workgroup, and the tile core that makes them.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    core: &'static str,
    rows: u32,
    columns: u32,
}

impl Tile {
    /// Tiles across and down a product.
    pub fn count(self, rows: u32, columns: u32) -> [u32; 2] {
        [columns.div_ceil(self.columns), rows.div_ceil(self.rows)]
    }

    pub fn add_to(self, launch: Launch) -> Launch {
        launch.with(self.core).constant("SIDE", self.columns / 4)
    }
}
