//! Words: the ones that mean "missing" or "yes", and which spellings are the same word.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// Spellings of "no value" in any column.
const MISSING: &[&str] = &[
    "", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "\\n", "?", "#n/a", "#na", "#div/0!",
    "#value!", "#ref!", "#name?", "#num!", "#null!",
];

/// Spellings of "no value" among numbers and dates, which among words may be real categories.
const PLACEHOLDERS: &[&str] = &["-", "--", "---", ".", "..", "...", "none", "nil", "missing"];

pub fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

pub fn is_missing(text: &str) -> bool {
    is_one_of(text, MISSING)
}

pub fn is_placeholder(text: &str) -> bool {
    is_one_of(text, PLACEHOLDERS)
}

pub fn boolean(text: &str) -> Option<bool> {
    let yes = is_one_of(text, &["true", "yes"]);
    (yes || is_one_of(text, &["false", "no"])).then_some(yes)
}

/// Replaces typographic and full-width characters with plain ones, and composes accents.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let straighten = |c| match c {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        other => other,
    };
    text.nfkc().map(straighten).collect()
}

/// Appends the form that all spellings of a word share, whatever their case, spacing or final period.
pub fn fold(text: &str, folded: &mut String) {
    let text = plain(text);
    let text = text.strip_suffix('.').filter(|word| word.ends_with(char::is_alphabetic)).unwrap_or(&text);
    if let Some(yes) = boolean(text) {
        return folded.push_str(if yes { "true" } else { "false" });
    }
    // In short codes case carries meaning: the letters `a` and `A`, the genotypes `Aa` and `aa`.
    if text.chars().nth(2).is_none() {
        return folded.push_str(text);
    }
    for word in text.split_whitespace() {
        folded.extend(word.chars().flat_map(char::to_lowercase));
        folded.push(' ');
    }
}
