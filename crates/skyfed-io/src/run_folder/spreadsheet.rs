//! Keeping users' text from running as a formula when a CSV file is opened in a spreadsheet.

/// The text behind an apostrophe, if it needs one. Text that starts with an apostrophe gets a
/// second, so that [`unguard`] restores every text.
pub(crate) fn guard(text: &str) -> Option<String> {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse().is_ok_and(f64::is_finite);
    (is_formula || text.starts_with(['\'', '\t', '\r'])).then(|| format!("'{text}"))
}

pub(crate) fn unguard(text: &mut String) {
    if text.starts_with('\'') {
        text.remove(0);
    }
}
