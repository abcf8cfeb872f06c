//! The values of `--distribution`, `--cpu-bind` and `--mem-bind`.

use itertools::Itertools;
use slotline_model::{
    BindAsk, BindUnit, CpuBind, CpuDistribution, Distribution, MemoryBind, NodeDistribution,
    TaskSet,
};

use crate::{Invalid, abbreviates, lookup};

/// As many CPUs as a node can have, and so as many tasks as can be bound apart.
const MOST: u32 = 1 << 16;

/// `plane_size` is for a `plane` that gives none.
pub fn parse_distribution(text: &str, plane_size: Option<u32>) -> Result<Distribution, Invalid> {
    let expected = "a distribution, such as block:cyclic, cyclic, plane=4 or arbitrary";
    distribution(&text.to_lowercase(), plane_size).ok_or_else(|| Invalid::new(text, expected))
}

fn distribution(text: &str, plane_size: Option<u32>) -> Option<Distribution> {
    use CpuDistribution::{Block, Cyclic, FullyCyclic};
    let mut found = Distribution::default();
    for item in text.split(',') {
        if let Some(pack) = lookup(&[("pack", true), ("nopack", false)], item) {
            found.pack = Some(pack);
            continue;
        }
        let mut levels = item.split(':');
        found.nodes = match levels.next()? {
            "*" | "block" => NodeDistribution::Block,
            "cyclic" => NodeDistribution::Cyclic,
            "arbitrary" | "hostfile" => NodeDistribution::Arbitrary,
            "plane" => NodeDistribution::Plane(plane_size?),
            other => NodeDistribution::Plane(other.strip_prefix("plane=")?.parse().ok()?),
        };
        let orders = [
            ("*", None),
            ("block", Some(Block)),
            ("cyclic", Some(Cyclic)),
            ("fcyclic", Some(FullyCyclic)),
        ];
        found.sockets = lookup(&orders, levels.next().unwrap_or("*"))?;
        found.cores = lookup(&orders, levels.next().unwrap_or("*"))?;
        levels.next().is_none().then_some(())?;
    }
    (found.nodes != NodeDistribution::Plane(0)).then_some(found)
}

/// `CpuBind`, and the same words in `--cpu-bind` and `TaskPluginParam`. The plural is optional.
pub fn parse_unit(word: &str) -> Result<BindUnit, Invalid> {
    let units = [
        ("thread", BindUnit::Thread),
        ("core", BindUnit::Core),
        ("socket", BindUnit::Socket),
        ("ldom", BindUnit::NumaNode),
        ("none", BindUnit::Node),
        ("no", BindUnit::Node),
    ];
    let unit = lookup(&units, word.strip_suffix(['s', 'S']).unwrap_or(word));
    unit.ok_or_else(|| Invalid::new(word, "none, socket, ldom, core or thread"))
}

pub fn write_unit(unit: BindUnit) -> &'static str {
    match unit {
        BindUnit::Thread => "thread",
        BindUnit::Core => "core",
        BindUnit::Socket => "socket",
        BindUnit::NumaNode => "ldom",
        BindUnit::Node => "none",
    }
}

/// An error names the word that is wrong.
pub fn parse_cpus(text: &str) -> Result<BindAsk<CpuBind>, Invalid> {
    let ask = parse(text, |name, list| match (name, list) {
        ("rank", "") => Some(CpuBind::Rank),
        ("rank_ldom", "") => Some(CpuBind::NumaRank),
        ("map_cpu", _) => sets(list, map).map(CpuBind::Cpus),
        ("mask_cpu", _) => sets(list, mask).map(CpuBind::Cpus),
        ("map_ldom", _) => sets(list, map).map(CpuBind::NumaNodes),
        ("mask_ldom", _) => sets(list, mask).map(CpuBind::NumaNodes),
        (unit, "") => parse_unit(unit).ok().map(CpuBind::To),
        _ => None,
    })?;
    if ask.prefer { Err(Invalid::new("prefer", "a binding of CPUs")) } else { Ok(ask) }
}

pub fn parse_memory(text: &str) -> Result<BindAsk<MemoryBind>, Invalid> {
    parse(text, |name, list| match (name, list) {
        ("no" | "none", "") => Some(MemoryBind::None),
        ("local", "") => Some(MemoryBind::Local),
        ("rank", "") => Some(MemoryBind::Rank),
        ("map_mem", _) => sets(list, map).map(MemoryBind::NumaNodes),
        ("mask_mem", _) => sets(list, mask).map(MemoryBind::NumaNodes),
        _ => None,
    })
}

/// Commas divide the words, and also the numbers of a list.
fn parse<Kind>(text: &str, kind: fn(&str, &str) -> Option<Kind>) -> Result<BindAsk<Kind>, Invalid> {
    let mut ask = BindAsk { kind: None, verbose: None, prefer: false, text: String::new() };
    let is_number =
        |item: &String| item.chars().all(|it| it.is_ascii_hexdigit() || "x*".contains(it));
    let words =
        text.split(',').map(str::to_lowercase).coalesce(|word, next| match is_number(&next) {
            true => Ok(format!("{word},{next}")),
            false => Err((word, next)),
        });
    for word in words {
        let (name, list) = word.split_once([':', '=']).unwrap_or((&word, ""));
        if abbreviates(&word, "verbose", 1) || abbreviates(&word, "quiet", 1) {
            ask.verbose = Some(word.starts_with('v'));
        } else if abbreviates(&word, "prefer", 1) {
            ask.prefer = true;
        } else if word != "nosort" {
            ask.kind =
                Some(kind(name, list).ok_or_else(|| Invalid::new(&word, "a kind of binding"))?);
            ask.text = if list.is_empty() { name.into() } else { format!("{name}:{list}") };
        }
    }
    Ok(ask)
}

/// An item may be repeated, as in `0*4,1*4`.
fn sets(list: &str, set: fn(&str) -> Option<TaskSet>) -> Option<Vec<TaskSet>> {
    let mut sets = Vec::new();
    for item in list.split(',') {
        let (value, times) = item.split_once('*').unwrap_or((item, "1"));
        let times =
            times.parse().ok().filter(|it| (1..=MOST as usize - sets.len()).contains(it))?;
        let set = set(value).filter(|it| it.last().is_some_and(|last| last < MOST))?;
        sets.extend(std::iter::repeat_n(set, times));
    }
    Some(sets)
}

fn map(text: &str) -> Option<TaskSet> {
    let id = text.strip_prefix("0x").map_or(text.parse(), |digits| u32::from_str_radix(digits, 16));
    id.ok().map(TaskSet::single)
}

fn mask(text: &str) -> Option<TaskSet> {
    let digits = text.strip_prefix("0x").unwrap_or(text).chars().rev().map(|it| it.to_digit(16));
    let digits = digits.collect::<Option<Vec<_>>>()?;
    Some(
        (0..4 * digits.len() as u32)
            .filter(|bit| digits[*bit as usize / 4] >> (bit % 4) & 1 == 1)
            .collect(),
    )
}

/// `0xF0`.
pub fn write_mask(ids: &[u32]) -> String {
    let mut digits = vec![0_u8; ids.iter().max().map_or(0, |&last| last as usize / 4) + 1];
    ids.iter().for_each(|&id| digits[id as usize / 4] |= 1 << (id % 4));
    format!("0x{:X}", digits.iter().rev().format(""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_distribution_has_up_to_three_levels() {
        let read = parse_distribution("Cyclic:*:fcyclic,NoPack", None).unwrap();
        let (nodes, cores) = (NodeDistribution::Cyclic, Some(CpuDistribution::FullyCyclic));
        assert_eq!(read, Distribution { nodes, sockets: None, cores, pack: Some(false) });
        assert_eq!(parse_distribution("plane", Some(3)), parse_distribution("plane=3", None));
        for text in ["", "plane", "plane=0", "block:plane", "block:block:block:block", "round"] {
            assert!(parse_distribution(text, None).is_err(), "{text}");
        }
    }

    #[test]
    fn a_list_runs_on_until_the_next_word() {
        let ask = parse_cpus("map_cpu:0*2,0x10,verbose").unwrap();
        assert_eq!(ask.kind, Some(CpuBind::Cpus([0, 0, 16].map(TaskSet::single).into())));
        assert_eq!((ask.verbose, &*ask.text), (Some(true), "map_cpu:0*2,0x10"));
        let ask = parse_memory("p,mask_mem:1,e").unwrap();
        assert_eq!(
            ask.kind,
            Some(MemoryBind::NumaNodes(vec![TaskSet::single(0), (1..4).collect()]))
        );
        assert!(ask.prefer);
        for text in
            ["", "boards", "map_cpu:", "mask_cpu:0", "map_cpu:0*999999999", "cores:1", "p,cores"]
        {
            assert!(parse_cpus(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_mask_reads_back(ids in prop::collection::btree_set(0..300_u32, 1..40)) {
            let text = format!("mask_cpu:{}", write_mask(&Vec::from_iter(ids.iter().copied())));
            prop_assert_eq!(parse_cpus(&text).unwrap().kind, Some(CpuBind::Cpus(vec![ids.into_iter().collect()])));
        }
    }
}
