//! Numbers as people write them: `1.5e3`, `1 234,5`, `(12.50)`, `7-`, `$1,200`, `12 kg`.

use crate::table::Decimal;

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];
const LONGEST_UNIT: usize = 8;
const LONGEST_NUMBER: usize = 64;

/// A finite number as programs write it.
#[inline]
pub fn plain(text: &str) -> Option<f64> {
    text.parse().ok().filter(|value: &f64| value.is_finite())
}

/// A finite number and the unit beside it, which may be empty.
pub fn parse(text: &str, decimal: Decimal) -> Option<(f64, &str)> {
    let (sign, text) = split_sign(text);
    let (digits, unit) = split_unit(text)?;
    // A sign may stand on either side of a currency symbol.
    let (inner_sign, digits) =
        if sign > 0.0 && !unit.is_empty() { split_sign(digits) } else { (1.0, digits) };
    Some((sign * inner_sign * unsigned(digits, decimal)?, unit))
}

/// A number with either decimal mark.
pub fn parse_either(text: &str) -> Option<(f64, &str)> {
    parse(text, Decimal::Point).or_else(|| parse(text, Decimal::Comma))
}

fn split_sign(text: &str) -> (f64, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text.strip_prefix('-').or_else(|| text.strip_suffix('-')).or_else(bracketed) {
        Some(rest) => (-1.0, rest.trim()),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn split_unit(text: &str) -> Option<(&str, &str)> {
    if let Some(digits) = text.strip_prefix(CURRENCIES) {
        return Some((digits.trim_start(), &text[..text.len() - digits.len()]));
    }
    let starts_unit = |&(at, c): &(usize, char)| match c {
        'e' | 'E' => !text[at + 1..].starts_with(|next: char| next.is_ascii_digit() || "+-".contains(next)),
        _ => c.is_alphabetic() || c == '%' || c == '°' || CURRENCIES.contains(&c),
    };
    let (digits, unit) =
        text.split_at(text.char_indices().find(starts_unit).map_or(text.len(), |(at, _)| at));
    (unit.len() <= LONGEST_UNIT && !unit.contains([' ', '-'])).then_some((digits.trim_end(), unit))
}

fn unsigned(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, thousands) = match decimal {
        Decimal::Point => ('.', [',', ' ', '\'']),
        Decimal::Comma => (',', ['.', ' ', '\'']),
    };
    let (whole, rest) = text.split_at(text.find([mark, 'e', 'E']).unwrap_or(text.len()));
    let grouped_badly = whole.contains(thousands) && !is_grouped(whole, thousands);
    if text.len() > LONGEST_NUMBER
        || text.starts_with(['+', '-'])
        || rest.contains(thousands)
        || grouped_badly
    {
        return None;
    }
    let mut buffer = [0; LONGEST_NUMBER];
    let mut length = 0;
    for byte in text.bytes().filter(|&byte| !thousands.contains(&char::from(byte))) {
        buffer[length] = if char::from(byte) == mark { b'.' } else { byte };
        length += 1;
    }
    plain(str::from_utf8(&buffer[..length]).ok()?)
}

/// Whether digits are grouped like `1,234,567` or, as in India, `12,34,567`.
fn is_grouped(whole: &str, thousands: [char; 3]) -> bool {
    let mut lengths = whole.split(thousands).map(str::len);
    !whole.starts_with('0')
        && matches!((lengths.next(), lengths.next_back()), (Some(1..=3), Some(3)))
        && lengths.all(|length| matches!(length, 2 | 3))
}
