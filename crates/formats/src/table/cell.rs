//! One value of a table.

use std::borrow::Cow;
use std::fmt;

use owo_colors::AnsiColors;
use slotline_model::RawText;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell<'a> {
    pub text: Cow<'a, [u8]>,
    /// What it sorts by, where that is not its text.
    pub(crate) rank: Option<i64>,
    pub(crate) tint: Option<AnsiColors>,
    /// It overflows a narrow column instead of being cut, as lengths of time do in squeue.
    pub(crate) whole: bool,
    /// A last byte that it keeps when it is cut, as the default partition does its star.
    pub(crate) ending: Option<u8>,
}

impl<'a> Cell<'a> {
    pub(crate) fn ranked(text: impl Into<Self>, rank: impl TryInto<i64>) -> Self {
        Self { rank: Some(rank.try_into().unwrap_or(i64::MAX)), ..text.into() }
    }

    pub(crate) fn tinted(text: impl Into<Self>, tint: AnsiColors) -> Self {
        Self { tint: Some(tint), ..text.into() }
    }

    pub(crate) fn whole(self) -> Self {
        Self { whole: true, ..self }
    }

    /// The value, or else a word for its absence.
    pub(crate) fn or(value: Option<impl Into<Self>>, absent: &'static str) -> Self {
        value.map_or_else(|| absent.into(), Into::into)
    }

    /// The value, or else a word for its being absent or empty.
    pub(crate) fn filled(value: impl Into<Self>, empty: &'static str) -> Self {
        Self::or(Some(value.into()).filter(|cell| !cell.text.is_empty()), empty)
    }

    /// What C prints for a missing string, and Slurm therefore does.
    pub(crate) fn or_null(value: impl Into<Self>) -> Self {
        Self::filled(value, "(null)")
    }

    fn new(text: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

macro_rules! cells {
    ($a:lifetime, $value:ident: $($($from:ty),+ => $cell:expr;)*) => {$($(
        impl<$a> From<$from> for Cell<$a> {
            fn from($value: $from) -> Self {
                $cell
            }
        }
    )+)*};
}

cells! { 'a, value:
    &'a str, &'a String, &'a RawText => Self::new(value.as_bytes());
    String => Self::new(value.into_bytes());
    RawText => Self::new(value.0);
    &'a Option<String>, &'a Option<RawText> => value.as_ref().into();
    Cow<'a, str> => match value {
        Cow::Borrowed(text) => text.into(),
        Cow::Owned(text) => text.into(),
    };
    u32, u64, usize, i32, i64 => Self::ranked(value.to_string(), value);
    bool => u32::from(value).into();
}

/// An absent value is an empty cell.
impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        Self::or(value, "")
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.text).fmt(f)
    }
}
