use insta::assert_snapshot;
use itertools::Itertools;

use super::chart::{By, Chart};
use super::{drawing, json, listing, svg};
use crate::slotline::rig::{CALENDAR, Rig};

fn lab(settings: &str) -> Rig {
    Rig::new(
        &format!("{settings}; AccountingStorageEnforce=limits; NodeName=cpu CPUs=4 RealMemory=8192
             NodeName=gpu CPUs=8 RealMemory=16384 Gres=gpu:a100:2; PartitionName=main Nodes=ALL Default=YES"),
        "Account - vision:GrpTRES=cpu=8; Parent - vision; User - ada; Parent - root; User - bob",
    )
}

fn busy(settings: &str) -> Rig {
    let mut rig = lab(settings);
    rig.reserve("repairs", "cpu", 180, 60);
    rig.user = "ada";
    rig.sbatch("train -c4 --gres=gpu:1 --mem=8G -t120; tune -c6 --gres=gpu:2 --mem=4G -t120; prepare -c2 -t45");
    rig.user = "bob";
    rig.sbatch("test -c2 --gres=gpu:1 -t60; sweep -a1-3 -c2 -t50; held -H");
    rig
}

fn drawn(rig: &Rig, by: By, width: usize) -> String {
    let view = rig.plan();
    let lines = drawing::draw(&Chart::new(&view, CALENDAR, by, None), width, usize::MAX);
    lines.iter().map(|line| line.iter().map(|run| &run.text).join("")).join("\n")
}

#[test]
fn a_busy_cluster_each_way() {
    let rig = busy("");
    let drawings = [By::Node, By::Memory, By::Gpu, By::Limit].map(|by| drawn(&rig, by, 80));
    assert_snapshot!(format!("{}\n\n{}", drawings.join("\n\n"), listing(&rig.plan(), CALENDAR)));
}

#[test]
fn an_empty_cluster() {
    let rig = lab("");
    let drawings = [By::Node, By::Limit].map(|by| drawn(&rig, by, 80));
    assert_snapshot!(format!("{}\n\n{}", drawings.join("\n\n"), listing(&rig.plan(), CALENDAR)));
}

#[test]
fn a_hostile_name_stays_text_and_moves_nothing() {
    let rig = lab("");
    rig.sbatch("\x1b[2J<script>漢字&\"\u{202e} -c4 -t60");
    let (view, text) = (rig.plan(), drawn(&rig, By::Node, 120));
    assert!(text.contains("1 \\u{1b}[2J<script>??&\"\\u{202e}"), "{text}");
    assert!(
        text.lines()
            .filter(|line| line.contains(['│', '┬']))
            .all(|line| line.chars().count() == 120)
    );
    let picture = svg::draw(&Chart::new(&view, CALENDAR, By::Node, None));
    assert!(
        picture.contains("\\u{1b}[2J&lt;script&gt;漢字&amp;&quot;") && !picture.contains("<script")
    );
    assert!(!listing(&view, CALENDAR).contains('\x1b'));
}

#[test]
fn private_data_keeps_others_jobs_and_limits_out_of_the_plan() {
    let mut rig = busy("PrivateData=jobs,usage");
    let sent = serde_json::to_string(&rig.plan()).unwrap();
    assert!(["ada", "train", "vision"].iter().all(|word| !sent.contains(word)), "{sent}");
    let plan = json::plan(&rig.plan());
    assert_eq!((&plan["jobs"][0]["job"], &plan["jobs"][0]["tres"]["cpu"]), (&().into(), &4.into()));
    rig.user = "ada";
    assert_eq!(json::plan(&rig.plan())["limits"][0]["of"], "account vision");
}
