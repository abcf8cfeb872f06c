//! Lists of licenses: `matlab:2,ansys`.

use itertools::Itertools;
use slotline_model::LicenseAsk;

use crate::Invalid;

fn parse_one(text: &str) -> Result<LicenseAsk, Invalid> {
    let invalid = || Invalid::new(text, "a license, such as matlab or matlab:2");
    let (name, count) = match text.split_once([':', '=', '*']) {
        Some((name, count)) => (name, Some(count.parse().map_err(|_| invalid())?)),
        None => (text, None),
    };
    if name.is_empty() || name.contains('|') {
        return Err(invalid());
    }
    Ok(LicenseAsk { name: name.into(), count })
}

pub fn parse(list: &str) -> Result<Vec<LicenseAsk>, Invalid> {
    list.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(parse_one).collect()
}

pub fn write(asks: &[LicenseAsk]) -> String {
    let item = |ask: &LicenseAsk| match ask.count {
        Some(count) => format!("{}:{count}", ask.name),
        None => ask.name.clone(),
    };
    asks.iter().map(item).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_that_was_left_out_stays_out() {
        assert_eq!(write(&parse("matlab*2;ansys").unwrap()), "matlab:2,ansys");
        assert!(parse("matlab:many").is_err() && parse(":2").is_err());
    }
}
