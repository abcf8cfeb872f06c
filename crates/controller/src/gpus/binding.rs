//! Which of the host's cards each node's GPUs are.
//!
//! Nodes are logical. The cards are dealt out among them, and two nodes get the same one only if
//! gres.conf says so or the host has too few. A GPU that is left with no card is only a number.

use itertools::Itertools;
use slotline_model::{Config, Device, GPU, Gpu, GpuDetection, GpuInventory, Node};

/// The reasons to bind a GPU to a card, the strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    Bound,
    File,
    Kind,
    /// As in Slurm, a type may be any part of the model's name.
    Model,
    Untyped,
    /// Its type is a name of the site's own, or that of another host's cards.
    LeftOver,
}

const RULES: [Rule; 6] =
    [Rule::Bound, Rule::File, Rule::Kind, Rule::Model, Rule::Untyped, Rule::LeftOver];

/// It can be done again after each probe, and then moves only the GPUs that have lost their card.
pub(super) fn bind(config: &mut Config) {
    let Config { nodes, gpus, .. } = config;
    let is_only_one = nodes.iter().filter(|node| node.gpus().next().is_some()).count() == 1;
    let mut nodes =
        nodes.iter_mut().filter(|it| it.gpu_detection != GpuDetection::Off).collect_vec();
    for node in nodes.iter_mut().filter(|node| node.gpu_detection == GpuDetection::Host) {
        declare_all(node, gpus);
    }
    let mut places = nodes.iter().map(|node| vec![None; node.devices.len()]).collect_vec();
    let mut uses = vec![0_u32; gpus.cards.len()];
    for rule in RULES {
        for (node, places) in nodes.iter().zip(&mut places) {
            deal(rule, node, places, &mut uses, gpus);
        }
    }
    for (node, places) in nodes.into_iter().zip(places) {
        let is_expected = is_only_one && node.gpu_detection == GpuDetection::Asked;
        let missing =
            (is_expected && !gpus.cards.is_empty()).then_some("the host has no such card");
        settle(node, &places, gpus, gpus.faults.first().map(String::as_str).or(missing));
    }
}

fn declare_all(node: &mut Node, gpus: &GpuInventory) {
    let earlier = node.devices.extract_if(.., |it| it.name == GPU).collect_vec();
    node.devices.extend(gpus.cards.iter().map(|card| {
        let (kind, uuid) = (Some(card.kind()), Some(card.uuid.clone()));
        let same = earlier.iter().find(|it| it.uuid == uuid).cloned().unwrap_or_default();
        Device { name: GPU.into(), kind, uuid, count: 1, ..same }
    }));
}

/// `places` has, for each of the node's devices, its card's place in the inventory.
fn deal(
    rule: Rule,
    node: &Node,
    places: &mut [Option<usize>],
    uses: &mut [u32],
    gpus: &GpuInventory,
) {
    // While cards may be missing, a GPU waits for its own and does not make do with another.
    let is_whole = gpus.faults.is_empty();
    for (device, nth) in node.devices.iter().zip(0..).filter(|(it, _)| it.may_be_real()) {
        let suits = |&place: &usize| {
            !places.contains(&Some(place))
                && (is_whole || rule <= Rule::File || uses[place] == 0 && rule != Rule::LeftOver)
                && rule.allows(device, &gpus.cards[place], gpus)
        };
        if places[nth].is_none() {
            places[nth] = (0..uses.len()).filter(suits).min_by_key(|&place| uses[place]);
            places[nth].into_iter().for_each(|place| uses[place] += 1);
        }
    }
}

impl Rule {
    fn allows(self, device: &Device, card: &Gpu, gpus: &GpuInventory) -> bool {
        let has = |card: &Gpu, file: &str| card.files.iter().any(|it| it == file);
        let is_known = |file: &&str| gpus.cards.iter().any(|it| has(it, file));
        let files = device.declared_files().filter(is_known).collect_vec();
        let has_files = !files.is_empty() && files.iter().all(|file| has(card, file));
        match (self, device.kind.as_deref().map(plain)) {
            (Self::Bound, _) => {
                device.uuid.as_ref() == Some(&card.uuid) && (has_files || device.file.is_none())
            }
            (Self::File, _) => has_files,
            _ if device.file.is_some() => false,
            (Self::Kind, Some(kind)) => kind == plain(&card.kind()),
            (Self::Model, Some(kind)) => is_part_of(&kind, card),
            (Self::Untyped, None) | (Self::LeftOver, _) => true,
            _ => false,
        }
    }
}

/// Slurm names a MIG instance `a100_1g.5gb`, and leaves out what lies between.
fn is_part_of(kind: &str, card: &Gpu) -> bool {
    plain(&card.model).contains(kind) || kind.ends_with(&plain(&card.kind()))
}

/// `RTX_3090` and `rtx3090` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

/// Gives each GPU what follows from its card, and one that has none the fault of being `missing`.
fn settle(node: &mut Node, places: &[Option<usize>], gpus: &GpuInventory, missing: Option<&str>) {
    let past_all = node.gpus().map(|it| it.index.saturating_add(1));
    let mut spare_index = past_all.fold(gpus.cards.len() as u32, u32::max);
    for (device, &place) in node.devices.iter_mut().zip(places).filter(|it| it.0.name == GPU) {
        let card = place.map(|place| &gpus.cards[place]);
        device.uuid = card.map(|card| card.uuid.clone());
        let missing = missing.filter(|_| device.may_be_real()).map(String::from);
        device.fault = card.map_or(missing, |card| card.fault.clone());
        if let Some((card, place)) = card.zip(place) {
            device.index = place as u32;
            let links = gpus.cards.iter().map(|it| card.links.get(&it.pci).copied().unwrap_or(0));
            if links.clone().any(|count| count > 0) {
                device.links = links.collect();
            }
        } else if places.contains(&Some(device.index as usize)) {
            (device.index, spare_index) = (spare_index, spare_index.saturating_add(1));
        }
    }
    let names = node.devices.iter().map(|it| it.name.clone()).unique().collect_vec();
    node.devices.sort_by_key(|it| (names.iter().position(|name| *name == it.name), it.index));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use slotline_model::Timestamp;
    use slotline_syntax::conf::Source;

    use super::*;

    fn bound(nodes: &str, models: &[&str]) -> Config {
        let source = Source::from_text(nodes, String::new()).unwrap();
        let mut config = source.load(Timestamp(0)).unwrap().config;
        let card = |(place, model): (usize, &&str)| Gpu {
            uuid: format!("GPU-{place}"),
            model: (*model).into(),
            ..Gpu::default()
        };
        config.gpus.cards = models.iter().enumerate().map(card).collect();
        bind(&mut config);
        config
    }

    /// Each GPU's type and index, with `?` if it has no card.
    fn listed(config: &Config) -> String {
        let gpu = |it: &Device| {
            let kind = it.kind.as_deref().unwrap_or("gpu");
            format!("{kind}:{}{}", it.index, if it.uuid.is_some() { "" } else { "?" })
        };
        config.nodes.iter().map(|node| node.gpus().map(gpu).join(",")).join(" ")
    }

    #[test]
    fn a_type_finds_its_card_before_any_other_gpu_takes_it() {
        let models = ["NVIDIA A100-PCIE-40GB", "NVIDIA A10", "NVIDIA GeForce RTX 3090", "Tesla T4"];
        let config =
            bound("NodeName=n Gres=gpu:small:1,gpu:a10:1,gpu:GeForce_RTX:1,gpu:1", &models);
        assert_eq!(listed(&config), "gpu:0,a10:1,GeForce_RTX:2,small:3");
    }

    #[test]
    fn nodes_share_cards_only_when_the_host_has_too_few() {
        let nodes = "NodeName=n[1-2] Gres=gpu:2";
        assert_eq!(listed(&bound(nodes, &["T4"; 4])), "gpu:0,gpu:1 gpu:2,gpu:3");
        assert_eq!(listed(&bound(nodes, &["T4"; 3])), "gpu:0,gpu:1 gpu:0,gpu:2");
        assert_eq!(listed(&bound(nodes, &["T4"])), "gpu:0,gpu:1? gpu:0,gpu:1?");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn a_node_has_no_index_twice_and_binding_again_changes_nothing(
            counts in proptest::collection::vec([0..3, 0..3, 0..3], 1..4),
            models in proptest::collection::vec(select(vec!["A100", "T4", "L40"]), 0..6),
        ) {
            let node = |(n, [a, t, any]): (usize, &[i32; 3])| {
                format!("NodeName=n{n} Gres=gpu:a100:{a},gpu:t4:{t},gpu:{any}\n")
            };
            let config = bound(&counts.iter().enumerate().map(node).join(""), &models);
            for node in &config.nodes {
                prop_assert!(node.gpus().map(|it| it.index).all_unique());
                let cards = node.gpus().filter_map(|it| it.uuid.as_ref()).unique().count();
                prop_assert_eq!(cards, node.gpus().count().min(models.len()));
            }
            let mut again = config.clone();
            bind(&mut again);
            prop_assert_eq!(again, config);
        }
    }
}
