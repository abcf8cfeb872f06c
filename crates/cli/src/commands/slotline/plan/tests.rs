use insta::assert_snapshot;
use itertools::Itertools;
use slotline_views::plan::chart::{By, Chart};
use slotline_views::plan::{drawing, json, listing, svg};

use crate::commands::slotline::test_cluster::{CALENDAR, TestCluster};

fn lab(settings: &str) -> TestCluster {
    TestCluster::new(
        &format!("{settings}; AccountingStorageEnforce=limits; NodeName=cpu CPUs=4 RealMemory=8192
             NodeName=gpu CPUs=8 RealMemory=16384 Gres=gpu:a100:2; PartitionName=main Nodes=ALL Default=YES"),
        "Account - vision:GrpTRES=cpu=8; Parent - vision; User - ada; Parent - root; User - bob",
    )
}

fn busy(settings: &str) -> TestCluster {
    let mut cluster = lab(settings);
    cluster.reserve("repairs", "cpu", 180, 60);
    cluster.user = "ada";
    cluster.sbatch("train -c4 --gres=gpu:1 --mem=8G -t120; tune -c6 --gres=gpu:2 --mem=4G -t120; prepare -c2 -t45");
    cluster.user = "bob";
    cluster.sbatch("test -c2 --gres=gpu:1 -t60; sweep -a1-3 -c2 -t50; held -H");
    cluster
}

fn drawn(cluster: &TestCluster, by: By, width: usize) -> String {
    let view = cluster.plan();
    let lines = drawing::draw(&Chart::new(&view, CALENDAR, by, None), width, usize::MAX);
    lines.iter().map(|line| line.iter().map(|run| &run.text).join("")).join("\n")
}

#[test]
fn a_busy_cluster_each_way() {
    let cluster = busy("");
    let drawings = [By::Node, By::Memory, By::Gpu, By::Limit].map(|by| drawn(&cluster, by, 80));
    assert_snapshot!(format!(
        "{}\n\n{}",
        drawings.join("\n\n"),
        listing::text(&cluster.plan(), CALENDAR)
    ));
}

#[test]
fn an_empty_cluster() {
    let cluster = lab("");
    let drawings = [By::Node, By::Limit].map(|by| drawn(&cluster, by, 80));
    assert_snapshot!(format!(
        "{}\n\n{}",
        drawings.join("\n\n"),
        listing::text(&cluster.plan(), CALENDAR)
    ));
}

#[test]
fn a_hostile_name_stays_text_and_moves_nothing() {
    let cluster = lab("");
    cluster.sbatch("\x1b[2J<script>漢字&\"\u{202e} -c4 -t60");
    let (view, text) = (cluster.plan(), drawn(&cluster, By::Node, 120));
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
    assert!(!listing::text(&view, CALENDAR).contains('\x1b'));
}

#[test]
fn private_data_keeps_others_jobs_and_limits_out_of_the_plan() {
    let mut cluster = busy("PrivateData=jobs,usage");
    let sent = serde_json::to_string(&cluster.plan()).unwrap();
    assert!(["ada", "train", "vision"].iter().all(|word| !sent.contains(word)), "{sent}");
    let plan = json::plan(&cluster.plan());
    assert_eq!((&plan["jobs"][0]["job"], &plan["jobs"][0]["tres"]["cpu"]), (&().into(), &4.into()));
    cluster.user = "ada";
    assert_eq!(json::plan(&cluster.plan())["limits"][0]["of"], "account vision");
}

#[test]
fn a_pipeline_with_no_time_limits() {
    let cluster = TestCluster::pipeline();
    let listing = listing::text(&cluster.plan(), CALENDAR);
    assert_snapshot!(format!("{}\n\n{listing}", drawn(&cluster, By::Node, 80)));
}
