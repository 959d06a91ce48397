//! The case table: one row a kernel.

use super::Fixture;
use super::builders::*;
use crate::kernel::LONGEST_REDUCTION;

/// A kernel, and the shapes that it is checked and timed on.
#[derive(Clone, Copy, Debug)]
pub struct KernelCases {
    /// The kernel's name.
    pub name: &'static str,
    /// What a shape's three sizes are.
    pub axes: &'static str,
    /// The shape that it is timed on.
    pub typical: Shape,
    /// Ones, primes, a tile less or plus one, and the longest sum.
    pub awkward: &'static [Shape],
    pub(super) allows: fn(Shape) -> bool,
    pub(super) build: fn(&mut Fixture, Shape),
}

const LONG: usize = LONGEST_REDUCTION;
const PRODUCTS: &[Shape] = &[
    [1, 1, 1],
    [7, 13, 5],
    [31, 33, 17],
    [33, 31, 15],
    [65, 63, 129],
    [3, 2, LONG],
    [2, LONG, 3],
    [LONG, 3, 2],
];
const LOSSES: &[Shape] = &[
    [1, 2, 1],
    [7, 3, 2],
    [63, 5, 3],
    [65, 13, 4],
    [9, 10, 5],
    [9, 10, 6],
    [9, 10, 7],
    [9, 10, 8],
    [9, 10, 9],
    [9, 10, 10],
    [9, 10, 11],
    [9, 10, 12],
    [3, 4096, 10],
];
const NETWORKS: &[Shape] = &[[1, 1, 1], [7, 13, 2], [9, 31, 3], [37, 5, 8], [17, 256, 2]];
const IMAGES: &[Shape] = &[[1, 1, 1], [3, 5, 1], [2, 3, 2], [5, 31, 3], [2, 33, 4], [3, 7, 20]];

const fn row(
    name: &'static str,
    axes: &'static str,
    typical: Shape,
    awkward: &'static [Shape],
    build: fn(&mut Fixture, Shape),
) -> KernelCases {
    KernelCases {
        name,
        axes,
        typical,
        awkward,
        allows: |[a, b, c]| (a * b).max(b * c).max(a * c) <= 1 << 24,
        build,
    }
}

const fn product_row(name: &'static str, build: fn(&mut Fixture, Shape)) -> KernelCases {
    row(name, "rows, outputs, inputs", [1024, 256, 256], PRODUCTS, build)
}

const fn fused_row(name: &'static str, build: fn(&mut Fixture, Shape)) -> KernelCases {
    KernelCases {
        allows: |[_, width, depth]| width <= 256 && depth <= 8,
        ..row(name, "rows, width, layers", [128, 100, 3], NETWORKS, build)
    }
}

const fn image_row(name: &'static str, build: fn(&mut Fixture, Shape)) -> KernelCases {
    KernelCases {
        allows: |[images, filters, channels]| images <= 4096 && filters.max(channels) <= 512,
        ..row(name, "images, filters, channels", [64, 50, 20], IMAGES, build)
    }
}

/// Every kernel.
pub const KERNELS: &[KernelCases] = &[
    row(
        "gather",
        "rows, features, variant",
        [4096, 32, 1],
        &[[1, 1, 1], [37, 7, 2], [65, 5, 3], [13, 60, 4], [9, 6, 5]],
        gather,
    ),
    row(
        "append_rows",
        "rows, features, variant",
        [4096, 4, 1],
        &[[1, 1, 1], [37, 7, 2], [65, 3, 3], [64, 5, 4], [7, 2, 6]],
        append_rows,
    ),
    product_row("dense_forward", dense_forward),
    product_row("dense_backward", dense_backward),
    product_row("weight_gradient", weight_gradient),
    product_row("dense_forward_f16", |f, shape| in_halves(f, shape, dense_forward)),
    product_row("dense_backward_f16", |f, shape| in_halves(f, shape, dense_backward)),
    product_row("weight_gradient_f16", |f, shape| in_halves(f, shape, weight_gradient)),
    row(
        "gram",
        "rows, features, splits",
        [2048, 128, 8],
        &[[1, 1, 1], [13, 9, 1], [67, 33, 3], [5, 65, 4]],
        gram,
    ),
    row("adamw", "rows, columns, splits", [512, 512, 1], &[[1, 1, 1], [7, 37, 3], [257, 259, 8]], adamw),
    row(
        "pinball",
        "rows, targets, variant",
        [4096, 1, 1],
        &[[1, 1, 1], [63, 3, 2], [65, 4, 1], [7, 1024, 2]],
        pinball,
    ),
    row("softmax", "rows, classes, variant", [4096, 10, 1], &[[1, 2, 1], [65, 13, 1], [3, 4096, 1]], softmax),
    row("evidential", "rows, classes, variant", [4096, 10, 10], LOSSES, evidential),
    row(
        "special_functions",
        "rows, columns, variant",
        [256, 256, 1],
        &[[1, 1, 1], [7, 37, 1]],
        special_functions,
    ),
    fused_row("fused_step", fused_step),
    fused_row("fused_step_f16", |f, shape| in_halves(f, shape, fused_step)),
    row(
        "certificate_loss",
        "rows, certificates, features",
        [128, 100, 100],
        &[[1, 1, 1], [13, 5, 9], [32, 33, 63], [2, 3, 4096]],
        certificate_loss,
    ),
    row(
        "certificate_score",
        "rows, certificates, features",
        [4096, 128, 128],
        &[[1, 1, 1], [7, 5, 9], [8, 33, 31], [9, 4096, 4096]],
        certificate_score,
    ),
    row("peak", "rows, columns, rounds", [1024, 256, 256], &[[1, 1, 1], [37, 31, 9]], peak),
    image_row("convolution_forward", convolution_forward),
    image_row("convolution_backward", convolution_backward),
    image_row("convolution_gradient", convolution_gradient),
];
