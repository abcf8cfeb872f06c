//! The one column engine, under every command that lists things.
//!
//! A command describes its columns, one row of `columns!` each. A format picks some of them
//! into a [`Layout`], which prints. Widths count bytes, as Slurm's do.

mod cell;
mod column;
mod format;
mod layout;
mod order;

pub use cell::Cell;
pub use column::Column;
pub(crate) use column::columns;
pub(crate) use layout::of_texts;
pub use layout::{Layout, Style};
pub use order::Order;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Output;

    type Pet = (&'static str, u32);
    const PETS: [Pet; 2] = [("été", 10), ("tortoise", 9)];

    fn pets() -> Vec<Column<Pet>> {
        columns! { pet: Pet;
            "Name" % 'n' as "NAME" in -6 => pet.0;
            "Age|Years" % 'a' in 4 => pet.1;
        }
    }

    fn printed(layout: &Layout<Pet>) -> String {
        let mut out = Output::default();
        layout.table(&mut out, true, &PETS);
        String::from_utf8_lossy(out.bytes()).into()
    }

    #[test]
    fn widths_count_bytes_and_cut_without_a_mark() {
        let layout = Layout::lettered("<%6n|%.3a>", &pets());
        assert_eq!(printed(&layout), "<NAME  |Age>\n<été | 10>\n<tortoi|  9>\n");
        assert_eq!(
            printed(&Layout::named("years:.3|,name:", &pets())),
            "Age|NAME\n 10|été\n  9|tortoise\n"
        );
    }

    #[test]
    fn a_ruled_table_marks_a_cut() {
        let layout = Layout::ruled("n,years%2", &pets(), Style::Ruled).unwrap();
        assert_eq!(printed(&layout), "NAME   Ag \n------ -- \nété  10 \ntorto+  9 \n");
    }

    #[test]
    fn numbers_sort_by_value() {
        assert_eq!(Order::parse("a", &pets()).unwrap().apply(&PETS), [&PETS[1], &PETS[0]]);
        assert_eq!(Order::parse("-years", &pets()).unwrap().apply(&PETS), [&PETS[0], &PETS[1]]);
    }
}
