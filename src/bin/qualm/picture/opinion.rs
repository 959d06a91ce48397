//! An opinion as a point in a triangle and as a density.

use anyhow::{Result, bail};
use contour::ContourBuilder;
use qualm::Opinion;
use qualm::metrics::text::number;

use super::canvas::{Canvas, Point, Rect};
use super::style::{BLUE, Colour, GREY, GRID, INK, LABEL, ORANGE, WHITE};
use super::triangle::Triangle;
use super::{Axis, Chart, Mark, Picture};

/// Below this standard deviation a density is narrower than a pixel, and is drawn as a spike.
const NARROWEST: f64 = 5e-4;
const CURVE_STEPS: usize = 400;
const GRID_STEPS: usize = 160;
const SHADES: usize = 12;

/// Draws an opinion on two or three named classes.
pub fn picture(opinion: &Opinion, names: &[String]) -> Result<Picture> {
    match names {
        [first, _] => Ok(binomial(opinion, first)),
        [first, second, third] => trinomial(opinion, [first, second, third]),
        _ => bail!("only an opinion on 2 or 3 classes can be drawn, and this one has {}", opinion.classes()),
    }
}

/// `Beta(α, β)` or `Dirichlet(α₁, …)`.
pub fn distribution(opinion: &Opinion) -> String {
    if opinion.is_dogmatic() {
        return "a point mass".to_owned();
    }
    format!("{}{}", if opinion.classes() == 2 { "Beta" } else { "Dirichlet" }, list(&opinion.dirichlet()))
}

fn title(opinion: &Opinion) -> String {
    let kind = match opinion.classes() {
        _ if opinion.is_dogmatic() => "dogmatic",
        _ if opinion.is_vacuous() => "vacuous",
        2 => "binomial",
        _ => "multinomial",
    };
    format!("A {kind} opinion: {}", distribution(opinion))
}

fn binomial(opinion: &Opinion, name: &str) -> Picture {
    let (belief, disbelief, uncertainty) =
        (opinion.beliefs()[0], opinion.beliefs()[1], opinion.uncertainty());
    let (base_rate, projected) = (opinion.prior().base_rates()[0], opinion.projected()[0]);
    let [b, d, u, a, p] = [belief, disbelief, uncertainty, base_rate, projected].map(number);
    let subtitle =
        format!("belief {b}, disbelief {d}, uncertainty {u}, base rate {a}: projected probability {p}");

    Picture::slide(&title(opinion), &subtitle, 430.0, |canvas, area| {
        let [left, right] = area.halves();
        let triangle = Triangle::inside(left);
        triangle.draw_grid(canvas, GRID);
        triangle.draw_outline(canvas, ["disbelief", "belief", "uncertainty"]);

        // The opinion projects onto the base in parallel with the line from the apex to the base rate.
        let on_base = |probability: f64| triangle.at([1.0 - probability, probability, 0.0]);
        let point = triangle.at([disbelief, belief, uncertainty]);
        canvas.lines([[triangle.at([0.0, 0.0, 1.0]), on_base(base_rate)]], GREY.stroke(1.2).dashed());
        canvas.lines([[point, on_base(projected)]], ORANGE.stroke(2.0));
        draw_marker(canvas, on_base(base_rate), 4.0, GREY);
        draw_marker(canvas, point, 8.0, BLUE);
        draw_marker(canvas, on_base(projected), 5.0, ORANGE);
        let keys = [("opinion", BLUE), ("projected", ORANGE), ("base rate", GREY)];
        for (row, (name, colour)) in keys.into_iter().enumerate() {
            draw_key(canvas, (left.left, left.top + 60.0 + 22.0 * row as f64), name, colour);
        }
        beta_density(opinion, name).draw(canvas, right);
    })
}

fn beta_density(opinion: &Opinion, name: &str) -> Chart {
    let x = Axis::linear(&format!("probability of {name}"), 0.0, 1.0).widened(0.01);
    let mean = opinion.projected()[0];
    let density = |p: f64| opinion.density(&[p, 1.0 - p]).unwrap_or(0.0);
    let up_to = |top: f64| Mark::Line(vec![(mean, 0.0), (mean, top)], ORANGE.stroke(2.0));
    if is_spike(opinion) {
        return Chart::new("", x, Axis::linear("density", 0.0, 1.0).unmarked())
            .key("all the mass is at the projected probability", up_to(1.0));
    }
    let bulk = Bulk::of_beta(opinion.dirichlet()[0], opinion.dirichlet()[1]);
    let inner = (0..CURVE_STEPS).map(|step| bulk.at((step as f64 + 0.5) / CURVE_STEPS as f64));
    let curve: Vec<_> = [0.0].into_iter().chain(inner).chain([1.0]).map(|p| (p, density(p))).collect();
    let top = 1.1 * ceiling(opinion, curve.iter().map(|&(_, density)| density)).max(2.0);
    Chart::new("", x, Axis::linear("density", 0.0, top))
        .mark(Mark::down_to(0.0, curve.clone(), BLUE.faded(0.2)))
        .key(&distribution(opinion), Mark::Line(curve, BLUE.stroke(2.5)))
        .key("projected probability", up_to(density(mean)))
}

fn trinomial(opinion: &Opinion, names: [&str; 3]) -> Result<Picture> {
    let (regions, top) = density_regions(opinion)?;
    let [beliefs, uncertainty] = [list(opinion.beliefs()), number(opinion.uncertainty())];
    let projected = opinion.projected();
    let subtitle =
        format!("beliefs {beliefs}, uncertainty {uncertainty}: projected probabilities {}", list(&projected));

    Ok(Picture::slide(&title(opinion), &subtitle, 480.0, |canvas, area| {
        let triangle = Triangle::inside(Rect { width: 0.8 * area.width, ..area });
        canvas.shapes([triangle.corners()], shade(0));
        for (level, rings) in regions.iter().enumerate() {
            let placed =
                |ring: &Vec<[f64; 3]>| Vec::from_iter(ring.iter().map(|&shares| triangle.at(shares)));
            canvas.shapes(rings.iter().map(placed), shade(level + 1));
        }
        triangle.draw_grid(canvas, INK.faded(0.08));
        triangle.draw_outline(canvas, names);

        let key =
            Rect { left: area.left + 0.8 * area.width, top: area.top + 150.0, width: 18.0, height: 240.0 };
        // A large marker would hide a narrow density.
        let radius = if regions.is_empty() { 6.0 } else { (12.0 / top.ln()).min(4.5) };
        let markers = [("base rates", opinion.prior().base_rates(), GREY), ("projected", &projected, ORANGE)];
        for (row, (name, shares, colour)) in markers.into_iter().enumerate() {
            draw_marker(canvas, triangle.at([shares[0], shares[1], shares[2]]), radius, colour);
            draw_key(canvas, (key.left, key.top - 62.0 - 24.0 * row as f64), name, colour);
        }
        if regions.is_empty() {
            canvas.text((key.left, key.top - 20.0), LABEL, "too thin to shade");
        } else {
            draw_shades(canvas, key, top);
        }
    }))
}

/// Closed outlines on the simplex.
type Rings = Vec<Vec<[f64; 3]>>;

/// The region of each shade but the lightest, and the density at which the darkest ends. A spike has none.
///
/// With `p = (s, (1 − s) t, (1 − s)(1 − t))` the simplex is a square, in which `s` and `t` are
/// independent Beta variables. So a grid can cover just the bulk of the density, and still end on the edges.
fn density_regions(opinion: &Opinion) -> Result<(Vec<Rings>, f64)> {
    if is_spike(opinion) || opinion.dirichlet().contains(&0.0) {
        return Ok((Vec::new(), 0.0));
    }
    let alpha = opinion.dirichlet();
    let (s, t) = (Bulk::of_beta(alpha[0], alpha[1] + alpha[2]), Bulk::of_beta(alpha[1], alpha[2]));
    let on_simplex = |column: f64, row: f64| {
        let (s, t) = (s.at(column / GRID_STEPS as f64), t.at(row / GRID_STEPS as f64));
        [s, (1.0 - s) * t, (1.0 - s) * (1.0 - t)]
    };
    let centre = |cell: usize| on_simplex((cell % GRID_STEPS) as f64 + 0.5, (cell / GRID_STEPS) as f64 + 0.5);
    let densities = (0..GRID_STEPS * GRID_STEPS).map(|cell| opinion.density(&centre(cell)));
    let densities = densities.collect::<Result<Vec<_>, _>>()?;

    // The floor keeps a flat density, which is 2, pale.
    let top = ceiling(opinion, densities.iter().copied()).max(7.0);
    let levels: Vec<_> = (1..SHADES).map(|level| top * level as f64 / SHADES as f64).collect();
    let outlines = ContourBuilder::new(GRID_STEPS, GRID_STEPS, true).lines(&densities, &levels)?;
    let regions = outlines.iter().map(|outline| {
        outline
            .geometry()
            .iter()
            .map(|ring| ring.coords().map(|at| on_simplex(at.x, at.y)).collect())
            .collect()
    });
    Ok((regions.collect(), top))
}

fn is_spike(opinion: &Opinion) -> bool {
    opinion.variance().iter().all(|variance| variance.sqrt() < NARROWEST)
}

/// The highest density to show. A parameter below 1 makes a pole, whose tip is cut off.
fn ceiling(opinion: &Opinion, densities: impl Iterator<Item = f64>) -> f64 {
    let mut densities: Vec<_> = densities.filter(|density| density.is_finite()).collect();
    densities.sort_by(|a, b| b.total_cmp(a));
    let has_pole = opinion.dirichlet().iter().any(|&alpha| alpha < 0.999);
    densities.get(if has_pole { densities.len() / 50 } else { 0 }).copied().unwrap_or(0.0)
}

/// The part of `[0, 1]` that holds all the visible mass of a Beta distribution.
struct Bulk {
    start: f64,
    end: f64,
}

impl Bulk {
    fn of_beta(alpha: f64, beta: f64) -> Self {
        let mean = alpha / (alpha + beta);
        let reach = 7.0 * (mean * (1.0 - mean) / (alpha + beta + 1.0)).sqrt();
        Self { start: (mean - reach).max(0.0), end: (mean + reach).min(1.0) }
    }

    fn at(&self, share: f64) -> f64 {
        self.start + share * (self.end - self.start)
    }
}

fn shade(level: usize) -> Colour {
    let depth = (level as f64 + 0.4) / SHADES as f64;
    WHITE.towards(BLUE, (1.3 * depth).min(1.0)).towards(INK, (depth - 0.6).max(0.0))
}

fn draw_shades(canvas: &mut Canvas, bar: Rect, top: f64) {
    canvas.text((bar.left, bar.top - 20.0), LABEL.coloured(INK), "density");
    for level in 0..SHADES {
        canvas.shapes(
            [Rect { height: bar.height * (1.0 - level as f64 / SHADES as f64), ..bar }.corners()],
            shade(level),
        );
    }
    let axis = Axis::linear("", 0.0, top);
    for (density, label) in axis.ticks(5.0) {
        canvas.text(bar.at(1.4, axis.position(density)), LABEL, &label);
    }
}

fn draw_marker(canvas: &mut Canvas, at: Point, radius: f64, colour: Colour) {
    canvas.dots(&[at], 1.3 * radius, WHITE);
    canvas.dots(&[at], radius, colour);
}

fn draw_key(canvas: &mut Canvas, (x, y): Point, name: &str, colour: Colour) {
    draw_marker(canvas, (x + 8.0, y), 5.0, colour);
    canvas.text((x + 22.0, y), LABEL.coloured(INK), name);
}

fn list(values: &[f64]) -> String {
    format!("({})", Vec::from_iter(values.iter().copied().map(number)).join(", "))
}
