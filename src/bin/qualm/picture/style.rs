//! The look that all pictures share.

/// The first two carry most pictures, and stay distinct under the common kinds of colour blindness.
pub const BLUE: Colour = Colour::rgb(0x1f63c6);
pub const ORANGE: Colour = Colour::rgb(0xe8790c);
pub const INK: Colour = Colour::rgb(0x1b2430);
pub const GREY: Colour = Colour::rgb(0x5d6878);
pub(super) const GRID: Colour = Colour::rgb(0xe6e9ee);
pub(super) const WHITE: Colour = Colour::rgb(0xffffff);
/// One for each digit.
pub(super) const CLASSES: [Colour; 10] = [
    Colour::rgb(0x8c6d31),
    BLUE,
    Colour::rgb(0x14967f),
    Colour::rgb(0xb59a00),
    Colour::rgb(0x8a4fc7),
    Colour::rgb(0xd1407f),
    Colour::rgb(0x6aa121),
    Colour::rgb(0x30a9de),
    Colour::rgb(0xb3261e),
    GREY,
];

pub(super) const LABEL: Font = Font { size: 14.0, colour: GREY, weight: "normal", anchor: "start" };
pub(super) const TITLE: Font = Font { size: 16.0, colour: INK, weight: "bold", ..LABEL };
pub(super) const HEADING: Font = Font { size: 24.0, ..TITLE };
pub(super) const SUBHEADING: Font = Font { size: 15.0, ..LABEL };

#[derive(Clone, Copy)]
pub struct Colour {
    rgb: u32,
    pub(super) opacity: f64,
}

impl Colour {
    const fn rgb(rgb: u32) -> Self {
        Self { rgb, opacity: 1.0 }
    }

    pub fn faded(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    pub fn stroke(self, width: f64) -> Stroke {
        Stroke { colour: self, width, dashes: None }
    }

    /// The opaque colour that is `share` of the way to `other`.
    pub(super) fn towards(self, other: Self, share: f64) -> Self {
        let [from, to] = [self, other].map(|colour| colour.rgb.to_be_bytes().map(f64::from));
        let mixed =
            std::array::from_fn(|channel| (from[channel] + share * (to[channel] - from[channel])) as u8);
        Self::rgb(u32::from_be_bytes(mixed))
    }

    pub(super) fn hex(self) -> String {
        format!("#{:06x}", self.rgb)
    }
}

#[derive(Clone, Copy)]
pub struct Stroke {
    pub(super) colour: Colour,
    pub(super) width: f64,
    pub(super) dashes: Option<&'static str>,
}

impl Stroke {
    pub fn dashed(self) -> Self {
        Self { dashes: Some("5 5"), ..self }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub colour: Colour,
    pub weight: &'static str,
    pub anchor: &'static str,
}

impl Font {
    pub fn centred(self) -> Self {
        Self { anchor: "middle", ..self }
    }

    pub fn flush_right(self) -> Self {
        Self { anchor: "end", ..self }
    }

    pub fn coloured(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    /// An estimate, since the font that shows an SVG is the viewer's choice.
    pub fn width(self, text: &str) -> f64 {
        0.55 * self.size * text.chars().count() as f64
    }
}
