//! Pictures, drawn as SVG and rendered to PNG from it.
//!
//! A `canvas` takes shapes in pixels, a `chart` takes marks in the units of its axes, and each of the other
//! files turns plain data into one [`Picture`].

mod axis;
mod canvas;
mod chart;
pub mod digits;
pub mod opinion;
pub mod style;
pub mod toy;
mod triangle;

use std::path::Path;

use anyhow::{Context, Result, bail};
use maud::html;
use resvg::{tiny_skia, usvg};

pub use axis::Axis;
use canvas::Canvas;
pub use canvas::{Point, Rect};
pub use chart::{Chart, Mark};

/// The first is embedded for PNG. A viewer of the SVG takes the first that it has.
const FONTS: &str = "'Noto Sans', 'Segoe UI', 'Helvetica Neue', Arial, sans-serif";
/// A picture is as wide as a slide, and its PNG as wide as a full HD screen.
const SLIDE_WIDTH: f64 = 960.0;
const PNG_SCALE: f32 = 2.0;
const MARGIN: f64 = 28.0;

/// Novelty is scaled so that rows above this are novel.
pub const NOVELTY_THRESHOLD: f64 = 1.0;

/// A finished drawing.
pub struct Picture {
    /// What a screen reader says in its place.
    title: String,
    width: f64,
    height: f64,
    canvas: Canvas,
}

impl Picture {
    /// One chart that fills the picture.
    pub fn of_chart(chart: &Chart, width: f64, height: f64) -> Self {
        let mut canvas = Canvas::default();
        chart.draw(&mut canvas, Rect { left: 0.0, top: 0.0, width, height });
        Self { title: chart.title().to_owned(), width, height, canvas }
    }

    /// A heading and a line of explanation, above an area of the given height for `draw` to fill.
    fn slide(title: &str, subtitle: &str, height: f64, draw: impl FnOnce(&mut Canvas, Rect)) -> Self {
        let mut canvas = Canvas::default();
        canvas.text((MARGIN, 36.0), style::HEADING, title);
        canvas.text((MARGIN, 64.0), style::SUBHEADING, subtitle);
        let area = Rect { left: MARGIN, top: 92.0, width: SLIDE_WIDTH - 2.0 * MARGIN, height };
        draw(&mut canvas, area);
        Self { title: title.to_owned(), width: SLIDE_WIDTH, height: area.bottom() + MARGIN / 2.0, canvas }
    }

    /// The picture as an `<svg>` element, which can stand alone or go into a page.
    pub fn svg(&self) -> String {
        let Self { title, width, height, canvas } = self;
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
                viewBox={ "0 0 " (width) " " (height) } font-family=(FONTS) role="img" {
                title { (canvas::printable(title)) }
                rect width="100%" height="100%" fill="#fff" {}
                (canvas)
            }
        };
        svg.into_string()
    }

    /// Writes SVG or PNG, as the path's extension says.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let bytes = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => self.svg().into_bytes(),
            Some("png") => self.png()?,
            _ => bail!("cannot tell the format of {}: end the name in .svg or .png", path.display()),
        };
        Ok(qualm::output::save(path, &bytes)?)
    }

    fn png(&self) -> Result<Vec<u8>> {
        let fonts = usvg::FontdbResolver::new(|| {
            let mut fonts = usvg::fontdb::Database::new();
            fonts.load_font_data(ttf_noto_sans::REGULAR.to_vec());
            fonts.load_font_data(ttf_noto_sans::BOLD.to_vec());
            fonts
        });
        let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg(), &usvg::Options::default(), &resolvers)?;
        let [width, height] = [self.width, self.height].map(|side| (side as f32 * PNG_SCALE) as u32);
        let mut pixels = tiny_skia::Pixmap::new(width, height).context("the picture has no area")?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut pixels.as_mut());
        Ok(pixels.encode_png()?)
    }
}

/// Pairs up two columns.
pub fn points(x: &[f64], y: &[f64]) -> Vec<Point> {
    x.iter().copied().zip(y.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picture(name: &str, values: &[f64]) -> Picture {
        let chart = Chart::new(name, Axis::covering(name, values), Axis::logarithmic(name, values))
            .key(name, Mark::Line(points(values, values), style::BLUE.stroke(1.0)))
            .mark(Mark::Dots(points(values, values), 1.0, style::BLUE));
        Picture::of_chart(&chart, 200.0, 200.0)
    }

    #[test]
    fn any_name_is_drawn_as_text() {
        let picture = picture("<b>&\"\u{0}\u{ffff}", &[1.0, 2.0]);
        assert!(picture.svg().contains("&lt;b&gt;&amp;"));
        assert!(picture.png().unwrap().starts_with(b"\x89PNG"));
    }

    #[test]
    fn any_numbers_give_finite_coordinates() {
        let extremes = [f64::NAN, f64::INFINITY, f64::MIN, f64::MAX, 0.0];
        for values in [&[][..], &[14.62; 3], &[0.0], &[1e-320, 2e-320], &[1.0, 1.0 + f64::EPSILON], &extremes]
        {
            let svg = picture("", values).svg();
            assert!(!svg.contains("NaN") && !svg.contains("inf"), "{values:?} gives {svg}");
        }
    }

    #[test]
    fn an_unknown_format_is_refused() {
        let error = picture("", &[]).save("picture.jpg").unwrap_err();
        assert!(error.to_string().contains(".svg or .png"));
    }
}
