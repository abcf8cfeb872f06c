//! Files as people type them, in any system's editor.

/// The lines, numbered from 1, whatever ends them and with no byte-order mark.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')))
}

/// Those that are neither blank nor a `#` comment, trimmed.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let trimmed = lines(text).map(|(number, line)| (number, line.trim()));
    trimmed.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_gives_the_same_statements() {
        for end in ["\n", "\r\n", "\r"] {
            let text = ["\u{feff}one ", "", " # note", "\u{a0}two", ""].join(end);
            assert_eq!(Vec::from_iter(statements(&text)), [(1, "one"), (4, "two")], "{end:?}");
        }
    }
}
