//! What is measured of a cluster.

use std::fs;

use rusqlite::Connection;

use crate::Options;
use crate::cluster::{CPUS, Cluster};
use crate::timing::{self, typical};

pub(crate) const LARGE_ARRAY: u32 = 100_000;

/// Times in seconds, and rates in jobs a second.
pub(crate) struct Figures {
    pub start: f64,
    pub srun: f64,
    pub job_rate: f64,
    pub task_rate: f64,
    pub submit: f64,
    pub deep_submit: f64,
    pub list_one: f64,
    pub list_all: f64,
    pub cancel_all: f64,
}

impl Figures {
    pub(crate) fn measure(it: &Cluster, &Options { jobs, depth, .. }: &Options) -> Self {
        eprintln!("timing {}", it.folder.file_name().unwrap().display());
        let settled = |figure| {
            it.drain();
            figure
        };
        let start = timing::start(&it.folder, |job| it.submission(&[], job), || it.drain());
        let srun = settled(typical(15, || it.run("srun", &["--quiet", "true"])));
        let each = |job: &str| (0..jobs).for_each(|_| drop(it.submit(&[], job)));
        let job_rate = settled(timing::rate(&it.folder, jobs, each));
        let array = |job: &str| drop(it.submit(&[&format!("--array=1-{jobs}")], job));
        let task_rate = settled(timing::rate(&it.folder, jobs, array));

        // One CPU stays idle, and a waiting job would fit it but for the wide one that is ahead.
        // So every pass has to plan.
        it.occupy();
        it.submit(&["-c", &CPUS.to_string(), "-t", "60"], "true");
        let waiting = |n: u32| {
            let shape = [
                format!("-c{}", 1 + n % 4),
                format!("-t{}", 700 + n % 97),
                format!("--mem={}", 10 + n % 13),
            ];
            it.submit(&shape.each_ref().map(String::as_str), "true")
        };
        let submit = typical(100, || waiting(0));
        let last = (0..depth).fold(waiting(0), |_, n| waiting(n));
        Self {
            start,
            srun,
            job_rate,
            task_rate,
            submit,
            deep_submit: typical(100, || waiting(0)),
            list_one: typical(20, || it.run("squeue", &["-j", &last])),
            list_all: typical(3, || it.run("squeue", &[])),
            cancel_all: timing::once(|| it.clear()),
        }
    }
}

/// Both are held, so that only their submission is timed.
pub(crate) fn array_over_job(it: &Cluster) -> f64 {
    let array = format!("--array=1-{LARGE_ARRAY}");
    let ratio =
        timing::ratio(21, || it.submit(&["-H", &array], "true"), || it.submit(&["-H"], "true"));
    it.clear();
    ratio
}

/// The most that any supervisor has written of memory that it does not share, while a job runs.
pub(crate) fn supervisor_kibibytes(it: &Cluster) -> u64 {
    it.occupy();
    let private = |process: fs::DirEntry| {
        // Not every entry is a process, and a process may end meanwhile.
        let read = |name| fs::read_to_string(process.path().join(name)).ok();
        read("cmdline").filter(|line| line.starts_with("slotline-supervisor"))?;
        let maps = read("smaps_rollup")?;
        let figure = maps.lines().find_map(|line| line.strip_prefix("Private_Dirty:"))?;
        figure.trim_end_matches("kB").trim().parse().ok()
    };
    let most = fs::read_dir("/proc").unwrap().flatten().filter_map(private).max();
    it.clear();
    most.unwrap()
}

/// For sbatch and for squeue. The history is copies of one real job, ended a day ago.
pub(crate) fn history_over_none(old: &Cluster, finished: u32) -> [f64; 2] {
    eprintln!("filling a history");
    let new = Cluster::slotline(&old.folder.with_file_name("new"));
    [old, &new].into_iter().for_each(|it| drop(it.submit(&["--wait"], "true")));
    let store = Connection::open(old.folder.join("state/slotline.db")).unwrap();
    let copy = format!(
        "CREATE TEMP TABLE one AS SELECT * FROM jobs;
         UPDATE one SET ended = ended - 86400;
         CREATE TEMP TABLE ids AS WITH RECURSIVE ids(n) AS
             (SELECT 2 UNION ALL SELECT n + 1 FROM ids WHERE n <= {finished}) SELECT n FROM ids;
         INSERT INTO jobs (id, ticket, {0}) SELECT n, n << 31, {0} FROM ids, one;
         INSERT INTO records SELECT n, json_set(record, '$.id', n, '$.ended', ended), NULL
             FROM ids, one, (SELECT record FROM records LIMIT 1);
         INSERT INTO steps SELECT n, attempt, step, json_set(record, '$.job', n) FROM ids, steps;
         PRAGMA wal_checkpoint(TRUNCATE);",
        other_columns(&store)
    );
    store.execute_batch(&copy).unwrap();
    drop(store);
    let submit = timing::ratio(100, || old.submit(&["-H"], "true"), || new.submit(&["-H"], "true"));
    [submit, timing::ratio(100, || old.run("squeue", &[]), || new.run("squeue", &[]))]
}

/// Those of the table of jobs that do not hold its id.
fn other_columns(store: &Connection) -> String {
    let names = "SELECT group_concat(name) FROM pragma_table_info('jobs') WHERE name NOT IN ('id', 'ticket')";
    store.query_row(names, [], |row| row.get(0)).unwrap()
}
