//! The `#SBATCH` lines at the head of a batch script.

use slotline_model::RawText;

const MARK: &[u8] = b"#SBATCH";

/// Its text is what Slurm prints after the script's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: Unmatched `{quote}` in [{text}]")]
pub struct UnmatchedQuote {
    line: usize,
    quote: char,
    text: String,
}

/// A line that looks like a directive and is not one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stray {
    Indented,
    AfterFirstCommand,
    /// `#BSUB`.
    Foreign,
}

/// The lines with their numbers, and whether each comes before the script's first command.
fn lines(script: &[u8]) -> impl Iterator<Item = (usize, &[u8], bool)> {
    let mut in_header = true;
    (1..).zip(script.split(|&byte| byte == b'\n')).map(move |(number, line)| {
        in_header &= line.trim_ascii_start().first().is_none_or(|&first| first == b'#');
        (number, line, in_header)
    })
}

/// Splits a line as a shell would, with nothing expanded. An error is the quote left open.
pub fn split(line: &[u8]) -> Result<Vec<RawText>, char> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = line.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.get_or_insert_default().extend(bytes.next()),
            (_, Some(open)) if byte == open => quote = None,
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (b'#', None) => break,
            (_, None) if byte.is_ascii_whitespace() => words.extend(word.take().map(RawText)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(RawText));
    quote.map_or(Ok(words), |open| Err(open.into()))
}

/// The words of all the directives, as one command line.
pub fn parse(script: &[u8]) -> Result<Vec<RawText>, UnmatchedQuote> {
    marked(script, MARK, false)
}

/// The words of the lines that start with `mark`, in the header or else `anywhere`.
pub(crate) fn marked(
    script: &[u8],
    mark: &[u8],
    anywhere: bool,
) -> Result<Vec<RawText>, UnmatchedQuote> {
    let mut words = Vec::new();
    for (line, text, _) in lines(script).take_while(|&(_, _, in_header)| in_header || anywhere) {
        let Some(text) = text.strip_prefix(mark).map(<[u8]>::trim_ascii_start) else { continue };
        let unmatched =
            |quote| UnmatchedQuote { line, quote, text: String::from_utf8_lossy(text).into() };
        words.extend(split(text).map_err(unmatched)?);
    }
    Ok(words)
}

/// The lines that their author probably meant as directives, with their numbers.
pub fn strays(script: &[u8]) -> impl Iterator<Item = (usize, Stray)> {
    lines(script).filter_map(|(number, line, in_header)| {
        let stray = match (line.starts_with(MARK), in_header) {
            (true, false) => Stray::AfterFirstCommand,
            (false, true) if line.trim_ascii_start().starts_with(MARK) => Stray::Indented,
            (false, true) if line.starts_with(b"#BSUB") => Stray::Foreign,
            _ => return None,
        };
        Some((number, stray))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &[u8] = b"#!/bin/sh\n#SBATCH -J 'a # b' c\\ d # it's\n\n #SBATCH -x\n\
        #SBATCH--e=f#g\ntrue\n#SBATCH -y\n";

    #[test]
    fn only_the_header_counts() {
        assert_eq!(parse(SCRIPT).unwrap(), ["-J", "a # b", "c d", "--e=f"].map(RawText::from));
        let strays: Vec<_> = strays(SCRIPT).collect();
        assert_eq!(strays, [(4, Stray::Indented), (7, Stray::AfterFirstCommand)]);
    }

    #[test]
    fn an_open_quote_names_its_line() {
        let error = parse(b"#!/bin/sh\n#SBATCH -J \"x").unwrap_err();
        assert_eq!(error.to_string(), "line 2: Unmatched `\"` in [-J \"x]");
    }
}
