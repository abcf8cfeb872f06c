use std::fs;

use proptest::prelude::*;
use slotline_model::{
    Config, GpuDetection, GpuVariable, Mebibytes, Memory, Node, Seconds, TimeLimit, Timestamp,
};

use super::*;

/// Loads the first of some files. Places in messages have no folder.
fn load(files: &[(&str, &str)]) -> Result<Loaded, String> {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let loaded = Source::read(&folder.path().join(files[0].0)).and_then(|s| s.load(Timestamp(0)));
    loaded.map_err(|problem| {
        problem.to_string().replace(&format!("{}/", folder.path().display()), "")
    })
}

fn config(text: &str) -> Config {
    load(&[("slurm.conf", text)]).unwrap().config
}

fn error(text: &str) -> String {
    load(&[("slurm.conf", text)]).unwrap_err()
}

#[test]
fn spelling_and_spacing_do_not_matter() {
    let config = config(
        "\u{feff}killwait = 7 # soon\r\n nodename=n1\tcpus =2 \\\r\n  Features=\"a,b\"\r\nDefMemPerCPU= 1G",
    );
    assert_eq!(config.execution.kill_wait, Seconds(7));
    assert_eq!((config.nodes[0].cpus, config.nodes[0].features.join("+")), (2, "a+b".into()));
    assert_eq!(config.default_memory, Some(Memory::PerCpu(Mebibytes(1024))));
}

#[test]
fn old_line_endings_and_pasted_spaces_do_not_matter() {
    let clean = config("KillWait=7\nNodeName=n1 CPUs=2\n");
    for typed in ["KillWait=7\rNodeName=n1 CPUs=2\r", "KillWait\u{a0}=7\nNodeName=n1\u{a0}CPUs=2"] {
        let typed = config(typed);
        assert_eq!((&typed.nodes, &typed.execution), (&clean.nodes, &clean.execution));
    }
    assert!(error("\"NodeName=n1 CPUs=2\"").starts_with("slurm.conf:1: "));
}

#[test]
fn default_lines_apply_to_the_lines_after_them() {
    let config = config(
        "PartitionName=a\nPartitionName=DEFAULT Nodes=fast,n1 MaxTime=5\nPartitionName=b\n\
         NodeName=n10\nNodeName=DEFAULT Sockets=2 CoresPerSocket=3 Feature=ssd\nNodeName=n2\n\
         NodeName=n1 CoresPerSocket=1 Feature=\nNodeSet=fast Feature=ssd",
    );
    let cpus: Vec<_> = config.nodes.iter().map(|node| (&*node.name, node.cpus)).collect();
    assert_eq!(cpus, [("n1", 2), ("n2", 6), ("n10", 1)]);
    assert_eq!(config.partitions[0].max_time, TimeLimit::Unlimited);
    assert_eq!(config.partitions[1].max_time, TimeLimit::minutes(5));
    assert_eq!(config.partitions[1].nodes, ["n1", "n2"]);
}

#[test]
fn an_error_names_its_file_line_and_cause() {
    assert_eq!(error("\n# note\nKilWait=3"), "slurm.conf:3: unknown key KilWait");
    assert_eq!(error("PartitionName=p Nodes=n1"), "slurm.conf:1: there is no node n1");
    assert_eq!(error("NodeName=n[1-2]\nNodeName=n2"), "slurm.conf:2: node n2 is defined twice");
    assert_eq!(error("NodeName=n1 fast"), "slurm.conf:1: expected Key=value, and found \"fast\"");
    let included = load(&[("slurm.conf", "Include more"), ("more", "\nJobRequeue=maybe")]);
    assert_eq!(included.unwrap_err(), "more:2: JobRequeue: \"maybe\" is not YES or NO");
}

#[test]
fn endless_input_is_refused() {
    assert_eq!(error("include slurm.conf"), "slurm.conf:1: includes nest more than 16 deep");
    assert!(error("include /dev/zero").ends_with("more than 16 MiB or 1000 files in all"));
    assert!(error("NodeName=n[1-999999999]").starts_with("slurm.conf:1: "));
}

#[test]
fn only_settings_that_would_have_mattered_are_warned_of() {
    let text = "FastSchedule=1\nTaskPlugin=task/none\nJobSubmitPlugins=throttle\n\
                SchedulerParameters=bf_window=60,bf_magic";
    let warnings = load(&[("slurm.conf", text)]).unwrap().warnings;
    let causes: Vec<_> = warnings.iter().map(|w| w.cause.split(' ').next().unwrap()).collect();
    assert_eq!(causes, ["JobSubmitPlugins=throttle", "SchedulerParameters=bf_magic"]);
}

#[test]
fn gpus_take_their_files_numbers_and_shares_from_gres_conf() {
    let gres = "Name=gpu Type=t4 File=/dev/nvidia3\nName=gpu Type=a100 File=/dev/nvidia[1-2]";
    let node = "NodeName=g Gres=gpu:t4:1,gpu:a100:2,shard:7,scratch:2k";
    let loaded = load(&[("slurm.conf", node), ("gres.conf", gres)]).unwrap();
    let devices = loaded.config.nodes[0].devices.iter().map(|device| {
        let shares = device.shares.as_ref().map_or(0, |shares| shares.count);
        (device.kind.as_deref(), device.index, device.count, shares)
    });
    let a100 = Some("a100");
    let expected = [(a100, 1, 1, 3), (a100, 2, 1, 2), (Some("t4"), 3, 1, 2), (None, 0, 2048, 0)];
    assert_eq!(devices.collect::<Vec<_>>(), expected);
}

#[test]
fn gres_conf_says_what_is_near_a_gpu_and_how_it_is_named() {
    let gres = "AutoDetect=nvml\nNodeName=b AutoDetect=off
                Name=gpu Type=x File=/dev/dri/renderD128 Flags=amd_gpu_env Cores=[0-1,4] Links=-1,2,0
                Name=gpu Type=x File=/dev/dri/renderD129\nName=gpu Type=y File=/dev/nvidia2 Flags=explicit";
    let nodes = "NodeName=a,b Gres=gpu:x:2,gpu:y:1";
    let Loaded { config, warnings } = load(&[("slurm.conf", nodes), ("gres.conf", gres)]).unwrap();
    let [a, b] = &config.nodes[..] else { panic!("{config:?}") };
    let variables = |node: &Node| Vec::from_iter(node.gpus().map(|it| it.variables.clone()));
    let (rocr, cuda) = (Some(vec![GpuVariable::Rocr]), Some(vec![GpuVariable::Cuda]));
    assert_eq!(variables(a), [rocr.clone(), rocr.clone(), cuda]);
    assert_eq!(variables(b), [rocr.clone(), rocr, None]);
    assert_eq!([a.gpu_detection, b.gpu_detection], [GpuDetection::Asked, GpuDetection::Off]);
    assert_eq!(Vec::from_iter(a.devices[0].cores.iter()), [0, 1, 4]);
    assert!(warnings[0].cause.starts_with("Flags=explicit has no effect"));
    let again = load(&[("slurm.conf", nodes), ("gres.conf", &write_gres(&config))]).unwrap();
    assert_eq!(again.config.nodes[0].devices, a.devices);
}

#[test]
fn the_listing_has_units_and_defaults_and_no_password() {
    let lines = effective(&config("MinJobAge=9\nDefMemPerCPU=5\nAccountingStoragePass=hunter2"));
    let value = |key: &str| lines.iter().find(|(name, _)| name == key).map(|(_, value)| &**value);
    let values = ["MinJobAge", "MaxArraySize", "DefMemPerCPU", "DefMemPerNode"].map(value);
    assert_eq!(values, [Some("9 sec"), Some("1001"), Some("5"), None]);
    assert!(lines.iter().all(|(_, value)| value != "hunter2"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_line_of_gres_conf_loads_or_is_refused_by_line(
        settings in "( (Type|File|MultipleFiles|Count|Cores|Links|Flags|AutoDetect)=[-0-9a-z,/\\[\\]]{0,6}){0,4}",
    ) {
        let files = [("slurm.conf", "NodeName=n Gres=gpu:2,shard:4"), ("gres.conf", &format!("Name=gpu{settings}"))];
        prop_assert!(load(&files).err().is_none_or(|it| it.starts_with("gres.conf:1: ")));
    }

    #[test]
    fn any_value_of_any_key_loads_or_is_refused_by_line(
        key in 0..KEYS.len(),
        value in "[-0-9a-zA-Z,:=/\\[\\]\" é]{0,12}",
    ) {
        let text = format!("{}={value}", KEYS[key].name);
        let loaded = Source::from_text(&text, String::new()).and_then(|s| s.load(Timestamp(0)));
        prop_assert!(loaded.err().is_none_or(|problem| problem.place == "slurm.conf:1"));
    }
}
