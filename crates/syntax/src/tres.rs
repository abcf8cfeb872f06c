//! Lists of trackable resources: `cpu=4,mem=2G,gres/gpu=1`.

use itertools::Itertools;
use slotline_model::{TresKind, TresWeights};

use crate::size::{self, Scale, Unit};
use crate::{Invalid, items};

/// A built-in kind, or `gres/NAME` or `license/NAME`, in any letter case.
pub fn parse_kind(name: &str) -> Result<TresKind, Invalid> {
    let kind = TresKind::from(name.to_lowercase());
    if !matches!(kind, TresKind::Named(_)) {
        return Ok(kind);
    }
    match name.split_once('/').map(|(class, rest)| (class.to_lowercase(), rest)) {
        Some((class, rest)) if !rest.is_empty() && ["gres", "license"].contains(&&*class) => {
            Ok(TresKind::Named(format!("{class}/{rest}")))
        }
        _ => Err(Invalid::new(name, "a trackable resource, such as cpu, mem or gres/gpu")),
    }
}

fn pairs<T>(
    list: &str,
    value: impl Fn(&TresKind, &str) -> Result<T, Invalid>,
) -> impl Iterator<Item = Result<(TresKind, T), Invalid>> {
    items(list).map(move |item| {
        let (name, text) = item.split_once('=').ok_or_else(|| Invalid::new(item, "NAME=VALUE"))?;
        let kind = parse_kind(name.trim())?;
        value(&kind, text.trim()).map(|value| (kind, value))
    })
}

/// One amount: memory in mebibytes. None is `-1`, which clears a limit.
pub fn parse_amount(kind: &TresKind, text: &str) -> Result<Option<u64>, Invalid> {
    match kind {
        _ if text == "-1" => Ok(None),
        TresKind::Memory => size::parse(text).map(|size| Some(size.0)),
        _ => size::parse_count(text).map(Some),
    }
}

pub fn parse(list: &str) -> Result<Vec<(TresKind, Option<u64>)>, Invalid> {
    pairs(list, parse_amount).collect()
}

/// A list as sacct writes it. Its amounts may have fractions, and its kinds may be ones that
/// Slotline does not have, such as `bb/datawarp`, which are left out.
pub fn parse_written(list: &str) -> Result<Vec<(TresKind, u64)>, Invalid> {
    let item = |item: &str| {
        let (name, text) = item.split_once('=').ok_or_else(|| Invalid::new(item, "NAME=VALUE"))?;
        let Ok(kind) = parse_kind(name.trim()) else { return Ok(None) };
        let unit = if kind == TresKind::Memory { Unit::Mebi } else { Unit::One };
        Ok(Some((kind, size::parse_written(text.trim(), unit)?)))
    };
    items(list).map(item).filter_map(Result::transpose).collect()
}

/// `CPU=1.0,Mem=0.25G`, where a suffix makes a weight that of so many units.
pub fn parse_weights(list: &str) -> Result<TresWeights, Invalid> {
    pairs(list, |kind, text| {
        let base = if *kind == TresKind::Memory { Unit::Mebi } else { Unit::One };
        let unit = text.chars().last().and_then(Unit::from_letter);
        let number = &text[..text.len() - usize::from(unit.is_some())];
        let per_unit = base.factor() as f64 / unit.unwrap_or(base).factor() as f64;
        let weight = number.parse::<f64>().ok().map(|weight| weight * per_unit);
        weight.filter(|weight| weight.is_finite()).ok_or_else(|| Invalid::new(text, "a weight"))
    })
    .collect()
}

/// In the order given.
pub fn write<'a>(amounts: impl IntoIterator<Item = (&'a TresKind, u64)>, scale: Scale) -> String {
    let item = |(kind, amount): (&TresKind, u64)| match kind {
        TresKind::Memory => format!("mem={}", scale.write(amount, Unit::Mebi)),
        _ => format!("{kind}={amount}"),
    };
    amounts.into_iter().map(item).join(",")
}

/// In the order of the names, as the accounting commands print a list.
pub fn write_by_name<'a>(
    amounts: impl IntoIterator<Item = (&'a TresKind, u64)>,
    scale: Scale,
) -> String {
    write(amounts.into_iter().sorted_by_key(|(kind, _)| kind.name()), scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_and_prints() {
        let list = parse("Node=2,mem=2048,GRES/gpu:A100=1,cpu=-1").unwrap();
        let set = list.iter().filter_map(|(kind, amount)| Some((kind, (*amount)?)));
        assert_eq!(write_by_name(set, Scale::Exact), "gres/gpu:A100=1,mem=2G,node=2");
        assert!(parse("gpu=1").is_err() && parse("cpu").is_err() && parse("cpu=x").is_err());
    }

    #[test]
    fn a_memory_weight_is_per_mebibyte() {
        let weights = parse_weights("CPU=1.5,Mem=0.25G").unwrap();
        assert_eq!((weights[&TresKind::Cpu], weights[&TresKind::Memory]), (1.5, 0.25 / 1024.0));
    }
}
