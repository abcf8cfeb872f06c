//! Reading logs, and replaying them.

#![allow(clippy::unwrap_used)]

use std::io::Write;

use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use slotline_model::{
    Accounts, Cluster, Mebibytes, Memory, Reason, Refusal, Seconds, TimeLimit, Timestamp,
};
use slotline_simulator::{Policy, Replay, Summary, Trace, pool, replay};
use slotline_syntax::conf::Source;

const TEXTBOOK: [Policy; 3] = [Policy::Fcfs, Policy::Easy, Policy::Conservative];

/// Arrival, length, processors and time limit.
type Job = (i64, i64, i64, i64);

fn swf(jobs: &[Job]) -> String {
    let row = |(id, (arrives, length, cpus, limit)): (i32, &Job)| {
        format!(
            "{id} {arrives} -1 {length} {cpus} -1 -1 {cpus} {limit} -1 1 {} 1 -1 -1 -1 -1 -1\n",
            id % 2
        )
    };
    (1..).zip(jobs).map(row).fold("; MaxProcs: 4\n".into(), |all, row| all + &row)
}

fn read(text: &str) -> Trace {
    Trace::read(text.as_bytes()).unwrap()
}

fn on_pool(trace: &Trace, policy: Policy) -> Replay {
    let mut cluster = pool(trace.processors.unwrap());
    policy.apply(&mut cluster.config.scheduler);
    replay(trace, cluster, |_| {}).unwrap()
}

fn on_cluster(trace: &Trace, conf: &str) -> Replay {
    let source = Source::from_text(&conf.replace(';', "\n"), String::new()).unwrap();
    let config = source.load(Timestamp(0)).unwrap().config;
    replay(trace, Cluster { config, accounts: Accounts::new("root"), ..Cluster::default() }, |_| {})
        .unwrap()
}

fn starts(trace: &Trace, replay: &Replay) -> Vec<i64> {
    trace
        .by_id()
        .into_iter()
        .map(|place| replay.runs[place].as_ref().unwrap().window.start.0)
        .collect()
}

#[test]
fn the_three_policies_differ_as_they_should() {
    let trace = read(&swf(&[
        (0, 100, 3, 100),
        (1, 10, 3, 10),
        (2, 10, 4, 10),
        (3, 200, 1, 200),
        (4, 50, 1, 50),
    ]));
    let starts = TEXTBOOK.map(|policy| starts(&trace, &on_pool(&trace, policy)));
    assert_eq!(starts, [[0, 100, 110, 120, 120], [0, 100, 203, 3, 110], [0, 100, 110, 120, 4]]);
}

#[test]
fn the_figures_of_a_small_replay() {
    let trace = read(&swf(&[(0, 100, 4, 100), (40, 5, 2, 5), (50, 300, 2, 100)]));
    let report = Summary::new(String::new(), &trace, &on_pool(&trace, Policy::Fcfs));
    let (all, odd) = (&report.overall, &report.users["1"]);
    assert_eq!(
        (report.makespan, all.median_wait, all.max_wait, odd.mean_wait),
        (200, 50, 60, 25.0)
    );
    assert_eq!(all.mean_bounded_slowdown, (1.0 + 6.5 + 1.5) / 3.0);
    assert!((report.utilisation - (400.0 + 10.0 + 200.0) / 800.0).abs() < 1e-9);
}

#[test]
fn a_log_reads_the_same_gzipped_or_saved_on_windows() {
    let text = swf(&[(5, 10, 1, 20), (0, 10, 2, 20), (7, 0, 1, 20), (8, 10, 1, -1)]);
    let mut zipped = GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(text.as_bytes()).unwrap();
    let retyped = format!("\u{feff}\r\n{}", text.replace('\n', " \r\n").replace(" -1 ", "\t-1  "));
    let plain = read(&text);
    assert_eq!((plain.records.len(), plain.skipped, &*plain.records[0].id), (2, 2, "2"));
    assert_eq!(Trace::read(&zipped.finish().unwrap()[..]).unwrap().records, plain.records);
    assert_eq!(read(&retyped).records, plain.records);
}

#[test]
fn sacct_output_gives_jobs_and_not_their_steps() {
    let trace = read(
        "JobID|JobName|User|Partition|Submit|Start|End|Timelimit|AllocTRES
         7_2|a|b|ada|gpu|1000|1010|1070|01:00:00|billing=4,cpu=4,gres/gpu:a100=2,gres/gpu=2,mem=8G,node=2
         7_2.batch|batch|||1010|1010|1070||cpu=2,mem=4G,node=1
         8|waits|bob|gpu|1005|Unknown|Unknown|Partition_Limit|
         9|runs|bob|gpu|1006|1006|Unknown|UNLIMITED|cpu=1",
    );
    let [job] = &trace.records[..] else { panic!("{trace:?}") };
    assert_eq!(
        (&*job.id, &*job.user, job.length, job.cpus, trace.skipped),
        ("7_2", "ada", Seconds(60), 4, 2)
    );
    assert_eq!(
        (job.request.time_limit, job.request.memory),
        (Some(TimeLimit::minutes(60)), Some(Memory::PerNode(Mebibytes(4096))))
    );
    assert_eq!(job.request.shape.gres().map(|it| it.amount()).collect::<Vec<_>>(), [2]);
}

#[test]
fn sacct_output_reads_the_same_with_another_delimiter_or_from_a_spreadsheet() {
    let text = "JobID|Submit|ElapsedRaw|AllocTRES|Account\n1|0|9|cpu=2,mem=1G|\n||||\n";
    let plain = read(text).records;
    assert_eq!(plain[0].cpus, 2);
    let commas = text.replace("cpu=2,mem=1G", "\"cpu=2,mem=1G\"").replace('|', ",");
    for retyped in [text.replace('|', "\t"), text.replace('|', ";"), commas] {
        assert_eq!(read(&retyped).records, plain, "{retyped}");
    }
}

#[test]
fn sacct_amounts_may_have_fractions() {
    let trace = read(
        "JobID|Submit|ElapsedRaw|NCPUS|ReqMem|AllocTRES
         1|0|9|||bb/datawarp=1.25T,billing=1.50K,cpu=2,energy=7,fs/disk=2.50M,gres/gpumem=1.50G,mem=1.50G
         2|0|9|1.50K|2.50Gc|
         3|0|9|1|1.46G|",
    );
    let sizes: Vec<_> =
        trace.records.iter().map(|it| (it.cpus, it.request.memory.unwrap())).collect();
    let (node, cpu) = (|it| Memory::PerNode(Mebibytes(it)), |it| Memory::PerCpu(Mebibytes(it)));
    assert_eq!(sizes, [(2, node(1536)), (1536, cpu(2560)), (1, node(1495))]);
}

#[test]
fn the_runs_of_a_preempted_job_are_one_job() {
    let rows =
        [(1, 0, 30, 1), (1, 0, 10, 2), (1, -1, 20, 3), (2, 5, 7, 2), (3, 6, 9, 2), (2, -1, 8, 4)];
    let row = |(id, arrives, length, status)| {
        format!("{id} {arrives} 0 {length} 1 -1 -1 1 60 -1 {status} 1 1 -1 -1 -1 -1 -1\n")
    };
    let trace = read(&rows.map(row).concat());
    let jobs: Vec<_> =
        trace.records.iter().map(|it| (&*it.id, it.arrives.0, it.length.0)).collect();
    assert_eq!((jobs, trace.skipped), (vec![("1", 0, 30), ("2", 5, 15)], 1));
}

#[test]
fn a_bad_row_is_named() {
    let (good, header) = (swf(&[(0, 1, 1, 1)]), "JobID|Submit|Elapsed|NCPUS\n");
    let cases = [
        (format!("{good}\n2 0 0\n"), "line 4: it has 3 fields"),
        (good.replace("1 0 -1", "1 noon -1"), "line 2: field 2 is not a number"),
        (good.replace("1 0 -1", "1 1e300 -1"), "line 2: field 2 is not a number"),
        ("JobID|State\n".into(), "line 1: the header has no Eligible or Submit column"),
        (format!("{header}1|1000|long|4\n"), "line 2: Elapsed: \"long\" is not a length of time"),
        (format!("{header}1|1000|1:00\n"), "line 2: it has 3 fields, and the header 4"),
        (format!("{header}Total|||4\n"), "line 2: \"Total\" is not a job id"),
        (good.replace('\n', "\r"), "line 1: its lines end in a bare carriage return"),
        ("0".repeat(2 << 20), "line 1: it is longer than 1 MiB"),
    ];
    for (text, expected) in cases {
        let error = Trace::read(text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_job_that_can_never_start_is_reported_and_the_clock_stops() {
    let trace = read(&swf(&[(0, 10, 9, 10), (0, 10, 6, 10)]));
    let conf = "PriorityWeightAge=10; DefMemPerCPU=1; NodeName=n[1-2] CPUs=4 RealMemory=10; PartitionName=p Nodes=ALL";
    let replay = on_cluster(&trace, conf);
    assert_eq!(
        (replay.stranded, replay.runs[1].is_some()),
        (vec![(0, Reason::PartitionConfig)], true)
    );
}

#[test]
fn a_job_that_sbatch_would_refuse_is_refused() {
    let trace = read(&swf(&[(0, 10, 1, 600), (0, 10, 1, 60)]));
    let conf = "EnforcePartLimits=ALL; NodeName=n; PartitionName=p Nodes=n MaxTime=5";
    let replay = on_cluster(&trace, conf);
    assert_eq!((replay.refused, replay.runs[1].is_some()), (vec![(0, Refusal::TimeLimit)], true));
}

#[test]
fn a_preempted_job_waits_until_its_last_attempt() {
    let trace = read("JobID|Submit|ElapsedRaw|NCPUS|Partition\n1|0|100|1|low\n2|30|20|1|high\n");
    let conf = "PreemptType=preempt/partition_prio; PreemptMode=REQUEUE; NodeName=n
                PartitionName=low Nodes=n; PartitionName=high Nodes=n PriorityTier=2";
    let report = Summary::new(String::new(), &trace, &on_cluster(&trace, conf));
    assert_eq!((report.preemptions, report.overall.max_wait, report.makespan), (1, 150, 250));
}

/// The policies as the literature defines them, second by second on an array.
fn textbook(jobs: &[Job], policy: Policy) -> Vec<i64> {
    let mut starts = vec![-1; jobs.len()];
    for now in 0..400 {
        let ends = |job: usize| starts[job] + jobs[job].1.min(jobs[job].3);
        if !(0..jobs.len()).any(|job| jobs[job].0 == now || starts[job] >= 0 && ends(job) == now) {
            continue;
        }
        let (mut free, mut slots) = ([4; 800], 0);
        let span = |job: usize, start: i64| start as usize..(start + jobs[job].3) as usize;
        for job in (0..jobs.len()).filter(|&job| starts[job] >= 0 && ends(job) > now) {
            free[span(job, starts[job])].iter_mut().for_each(|it| *it -= jobs[job].2);
        }
        for job in
            (0..jobs.len()).filter(|&job| jobs[job].0 <= now && starts[job] < 0).collect::<Vec<_>>()
        {
            let start = (now..)
                .find(|&at| free[span(job, at)].iter().all(|&it| it >= jobs[job].2))
                .unwrap();
            match (start == now, policy) {
                (true, _) => starts[job] = now,
                (false, Policy::Fcfs) => break,
                (false, Policy::Easy) if slots > 0 => continue,
                (false, _) => slots += 1,
            }
            free[span(job, start)].iter_mut().for_each(|it| *it -= jobs[job].2);
        }
    }
    starts
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_start_is_the_textbooks(mut jobs in prop::collection::vec((0..40_i64, 1..20_i64, 1..=4_i64, 1..20_i64), 1..16)) {
        jobs.sort_by_key(|job| job.0);
        let trace = read(&swf(&jobs));
        for policy in TEXTBOOK {
            prop_assert_eq!(starts(&trace, &on_pool(&trace, policy)), textbook(&jobs, policy), "{:?}", policy);
        }
    }
}

/// User 1's job 1 takes 10 s. Their job 5 arrives in a gap of 80 s, and asks for 500.
#[test]
fn hidden_limits_leave_the_scheduler_its_estimates() {
    let jobs = [
        (0, 10, 1, 500),
        (0, 100, 1, 100),
        (100, 100, 3, 100),
        (101, 50, 4, 50),
        (120, 10, 1, 500),
    ];
    let mut trace =
        read(&swf(&jobs).replace("-1 1 1 1 -1 -1 -1 -1 -1\n4", "-1 1 0 1 -1 -1 -1 -1 -1\n4"));
    assert_eq!(starts(&trace, &on_pool(&trace, Policy::Conservative))[4], 250);
    trace.hide_limits();
    let replay = on_pool(&trace, Policy::Conservative);
    assert_eq!(starts(&trace, &replay), [0, 0, 100, 200, 120]);
    assert_eq!(replay.predictions, [(3, Some(Timestamp(200)))]);
}
