//! The wall clock jumps and the monotonic one does not. To a process, that is also how the host's
//! sleep looks.

use crate::harness::{in_lab, until};
use crate::lab::Lab;

struct FakeClock<'l> {
    lab: &'l Lab,
    library: String,
}

impl<'l> FakeClock<'l> {
    fn new(lab: &'l Lab) -> Self {
        let find = "ls /usr/lib/*/faketime/libfaketime.so.1";
        lab.needs("libfaketime", find);
        let clock = Self { lab, library: lab.sh(find) };
        clock.set("+0");
        // The library's shared memory goes when its first user does, so one is kept alive.
        clock.sh(
            "bash -c 'declare -p FAKETIME_SHARED >next; mv next shared; sleep 999' &>/dev/null &",
        );
        lab.await_file("shared");
        clock
    }

    fn set(&self, offset: &str) {
        self.lab.sh(&format!("echo {offset} >next; mv next clock"));
    }

    #[track_caller]
    fn sh(&self, commands: &str) -> String {
        let clock = "FAKETIME_TIMESTAMP_FILE=$PWD/clock FAKETIME_NO_CACHE=1 DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1";
        let (library, shared) = (&self.library, self.lab.read("shared"));
        self.lab.sh(&format!("export LD_PRELOAD={library} {clock}; {shared} {commands}"))
    }

    /// Each word that the commands print is a number of seconds within the range.
    #[track_caller]
    fn expect(&self, range: std::ops::Range<i64>, commands: &str) {
        let said = self.sh(&format!("export SLURM_TIME_FORMAT=%s; {commands}"));
        let within = |word: &str| range.contains(&word.parse().unwrap());
        assert!(!said.is_empty() && said.split_whitespace().all(within), "{commands}: {said}");
    }
}

#[test]
fn a_stepped_clock_neither_ends_a_job_nor_strands_one() {
    in_lab(|lab| {
        let clock = FakeClock::new(lab);
        clock.sh("sbatch -t 5 gate; sbatch -b now+1hour --wrap 'touch ran'");
        lab.await_file("up-1");
        clock.set("+2h");
        lab.await_file("ran");
        clock.sh("await 2 COMPLETED; sbatch -d afterok:1 --wrap 'touch after'
                  sbatch -N2 -c4 --wrap 'touch queued'");
        clock.set("-3h");
        assert_eq!(clock.sh("squeue -h -j1 -o %T"), "RUNNING");
        clock.expect(200..301, "echo $(($(squeue -h -j1 -o %e) - $(date +%s)))");
        lab.sh("touch go");
        ["after", "queued"].into_iter().for_each(|name| lab.await_file(name));
        clock.expect(0..100, "sacct -nXP -j1 -o elapsedraw");
    });
}

#[test]
fn time_asleep_counts_against_no_job() {
    in_lab(|lab| {
        let clock = FakeClock::new(lab);
        clock.sh("sbatch -t 5 --wrap 'srun ./gate'; sbatch -N2 -c4 --wrap true");
        lab.await_file("up-1");
        clock.set("+8h");
        let query = "SELECT record ->> '$.run.suspended_for' FROM records WHERE job = 1";
        let skipped = || lab.database().query_row(query, [], |row| row.get::<_, Option<i64>>(0));
        until("the watcher to notice", || skipped().unwrap().is_some());
        assert_eq!(clock.sh("squeue -h -j1 -o %M | wc -c; squeue -hs -o %M | wc -c"), "5\n10");
        clock.expect(
            200..301,
            "for it in '-j1 -o%e' '-j2 -o%S'; do echo $(($(squeue -h $it) - $(date +%s))); done",
        );
        clock.expect(0..100, "sacct -nP -j1 -o elapsedraw");
        clock.sh("touch go; drain");
        clock.expect(0..100, "sacct -nP -j1 -o elapsedraw; sshare -nP -A root -o rawusage");
        clock.expect(
            28_799..28_802,
            "sacct --json -j1 | grep -o '\"suspended\": *[0-9]*' | tr -dc '0-9\\n'",
        );
    });
}

#[test]
fn a_command_in_a_time_namespace_is_no_jump() {
    in_lab(|lab| {
        let apart = "unshare --time --monotonic 90000 --fork";
        lab.needs("time namespaces", &format!("{apart} true"));
        lab.sh("sbatch gate");
        lab.await_file("up-1");
        let times = "sacct -nXP -j1 -o start,suspended";
        assert_eq!(lab.sh(times), lab.sh(&format!("{apart} sbatch -Q -H gate; {times}")));
    });
}
