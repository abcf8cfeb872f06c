//! Requests for generic resources: `gpu`, `gpu:2`, `gres/gpu:a100:2`.

use itertools::Itertools;
use slotline_model::{GPU, GresAsk};

use crate::size::{parse_count, write_count};
use crate::{Invalid, items};

/// One request. Its count may also follow `=`, as in a list of trackable resources.
pub fn parse_one(text: &str) -> Result<GresAsk, Invalid> {
    let bare = text.strip_prefix("gres/").or(text.strip_prefix("gres:")).unwrap_or(text);
    let mut words: Vec<_> = bare.split([':', '=']).collect();
    let count = words[1..].last().and_then(|last| parse_count(last).ok());
    words.truncate(words.len() - usize::from(count.is_some()));
    match words[..] {
        [name] | [name, _] if !words.contains(&"") => {
            Ok(GresAsk { name: name.into(), kind: words.get(1).map(|&kind| kind.into()), count })
        }
        _ => Err(Invalid::new(text, "a generic resource, such as gpu:2 or gpu:a100:1")),
    }
}

/// `--gres`, where `none` asks for nothing.
pub fn parse(list: &str) -> Result<Vec<GresAsk>, Invalid> {
    items(list).filter(|item| !item.eq_ignore_ascii_case("none")).map(parse_one).collect()
}

/// `--gpus` and its kin: `2`, or `a100:1,t4:1`.
pub fn parse_gpus(list: &str) -> Result<Vec<GresAsk>, Invalid> {
    items(list).map(|item| parse_one(&format!("{GPU}:{item}"))).collect()
}

/// As it was asked for: `gpu:a100:2`.
pub fn write_one(ask: &GresAsk) -> String {
    let parts = [Some(ask.name.clone()), ask.kind.clone(), ask.count.map(write_count)];
    parts.into_iter().flatten().join(":")
}

/// As a job's record shows it: `gres/gpu:2,gres/shard:1`.
pub fn write(asks: &[GresAsk]) -> String {
    asks.iter().map(|ask| format!("gres/{}", write_one(ask))).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn type_and_count_are_each_optional() {
        let asks = parse("gpu,gpu:t4,gres/gpu:2080ti:2,mps=1k").unwrap();
        assert_eq!(write(&asks), "gres/gpu,gres/gpu:t4,gres/gpu:2080ti:2,gres/mps:1024");
        assert_eq!(write(&parse("tmp:60g").unwrap()), "gres/tmp:60G");
        assert_eq!(parse_gpus("a100:1"), parse("gpu:a100:1"));
        assert!(parse("gpu:a:b").is_err() && parse(":1").is_err() && parse("gpu:").is_err());
    }
}
