//! `--gpu-bind=[verbose,]TYPE`, and `--tres-bind=gres/gpu:[verbose,]TYPE`.

use slotline_model::GpuBind;

use crate::Invalid;

/// As many as a node has tasks at most, so that `0*999999999` takes no memory.
const MOST_MASKS: usize = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// None leaves it to the other options.
    pub bind: Option<GpuBind>,
    pub verbose: bool,
}

pub fn parse(text: &str) -> Result<Binding, Invalid> {
    let lowered = text.to_lowercase();
    if lowered == "verbose" {
        return Ok(Binding { bind: None, verbose: true });
    }
    let bare = lowered.strip_prefix("verbose,");
    let expected = "none, closest, per_task:N, single:N, map_gpu:LIST or mask_gpu:LIST";
    let bind = kind(bare.unwrap_or(&lowered)).ok_or_else(|| Invalid::new(text, expected))?;
    Ok(Binding { bind: Some(bind), verbose: bare.is_some() })
}

/// Only GPUs can be bound.
pub fn parse_tres(text: &str) -> Result<Binding, Invalid> {
    let of_gpus = text.strip_prefix("gres/").unwrap_or(text).strip_prefix("gpu:");
    parse(of_gpus.ok_or_else(|| Invalid::new(text, "a binding of GPUs, such as gres/gpu:none"))?)
}

fn kind(text: &str) -> Option<GpuBind> {
    let positive = |text: &str| text.parse().ok().filter(|&count| count > 0);
    Some(match text.split_once(':').unwrap_or((text, "")) {
        ("none", "") => GpuBind::None,
        ("closest", "") => GpuBind::Closest,
        ("per_task", count) => GpuBind::PerTask(positive(count)?),
        ("single", count) => GpuBind::Single(positive(count)?),
        ("map_gpu" | "map", list) => masks(list, |id| 1_u64.checked_shl(id.parse().ok()?))?,
        ("mask_gpu" | "mask", list) => {
            masks(list, |mask| u64::from_str_radix(mask.trim_start_matches("0x"), 16).ok())?
        }
        _ => return None,
    })
}

/// An item may be repeated, as in `0*4,1*4`.
fn masks(list: &str, mask: fn(&str) -> Option<u64>) -> Option<GpuBind> {
    let mut masks = Vec::new();
    for item in list.split(',') {
        let (value, times) = item.split_once('*').unwrap_or((item, "1"));
        let times = times.parse().ok().filter(|it| (1..=MOST_MASKS - masks.len()).contains(it))?;
        masks.extend(std::iter::repeat_n(mask(value).filter(|&it| it != 0)?, times));
    }
    Some(GpuBind::Masks(masks))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    /// What each of four tasks sees of GPUs 4 to 7.
    fn seen(text: &str) -> String {
        let bind = parse(text).unwrap().bind.unwrap();
        (0..4).map(|nth| bind.of_task(&[4, 5, 6, 7], nth, |gpu| gpu > 5).iter().join("")).join(" ")
    }

    #[test]
    fn each_type_deals_a_steps_gpus_to_its_tasks() {
        assert_eq!(seen("verbose,per_task:3"), "456 457 467 567");
        assert_eq!(seen("single:3"), "4 4 4 5");
        assert_eq!(seen("map_gpu:3*2,0"), "7 7 4 7");
        assert_eq!(seen("mask_gpu:0x3,C"), "45 67 45 67");
        assert_eq!(seen("closest"), "67 67 67 67");
        assert_eq!(parse_tres("gres/gpu:map:1"), parse("map_gpu:1"));
    }

    #[test]
    fn what_names_no_gpu_is_refused() {
        for text in [
            "",
            "near",
            "single",
            "per_task:0",
            "map_gpu:",
            "map_gpu:64",
            "mask_gpu:0",
            "map_gpu:0*999999999",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_task_sees_some_of_its_steps_gpus_and_no_others(
            text in "(per_task|single|map_gpu|mask_gpu):[0-9a-f*,]{1,10}",
            count in 1..70_u32,
            nth in 0..600_usize,
        ) {
            let gpus = Vec::from_iter(100..100 + count);
            for bind in parse(&text).into_iter().flat_map(|it| it.bind) {
                let seen = bind.of_task(&gpus, nth, |_| false);
                prop_assert!(!seen.is_empty() && seen.iter().all(|it| gpus.contains(it)));
            }
        }
    }
}
