//! srun's input and output, when the other end is full, slow or non-blocking.

use std::io::{self, Read, Write};
use std::process::{Child, Stdio};

use slotline_runtime::{descriptors, signals};

use crate::harness::{in_lab, until};
use crate::lab::Lab;

/// An srun whose output and errors go to a pipe that is full, and that nobody reads.
fn stalled(lab: &Lab, words: &[&str]) -> (Child, io::PipeReader) {
    let (reader, writer) = io::pipe().unwrap();
    let mut command = lab.command("srun");
    command.args(words).stdout(writer.try_clone().unwrap()).stderr(writer.try_clone().unwrap());
    let srun = command.spawn().unwrap();
    until("the pipe to fill", || {
        !descriptors::ready_within(&writer, descriptors::Interest::Write, Default::default())
    });
    (srun, reader)
}

fn peak_kibibytes(srun: &Child) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", srun.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn output_that_cannot_be_written_fails_srun_and_its_job() {
    in_lab(|lab| {
        let task = "sh -c 'echo out; echo error >&2; true'";
        for flags in ["", "-n2", "--label", "-u"] {
            for (before, after, name) in [
                ("", ">/dev/full", "standard output"),
                ("-o /dev/full", "", "/dev/full"),
                ("-e /dev/full", "", "/dev/full"),
            ] {
                let errors = lab.refused(&format!("srun {flags} {before} {task} {after}"));
                let said =
                    format!("srun: error: Could not write to {name}: No space left on device");
                assert!(errors.contains(&said), "{flags} {before}: {errors}");
            }
            lab.refused(&format!("srun {flags} {task} 2>/dev/full"));
        }
        let errors = lab.refused("salloc bash -c 'ulimit -f 1; srun seq 1000 >large'");
        assert!(errors.contains("File too large"), "{errors}");
        lab.sh("drain");
        assert_eq!(lab.sh("sacct -nXP -o state | sort -u"), "FAILED");
        assert_eq!(lab.sh("sacct -nP -o state | grep -c COMPLETED || true"), "0");
    });
}

#[test]
fn a_closed_pipe_ends_the_tasks_as_it_would_any_program() {
    in_lab(|lab| {
        let (_, output, errors) = lab.attempt("srun -n2 yes | head -1");
        assert!(output == "y" && errors.ends_with("Broken pipe"), "{errors}");
        assert!(!errors.contains("Could not write"), "{errors}");
    });
}

#[test]
fn output_and_errors_keep_their_order() {
    in_lab(|lab| {
        lab.sh("srun sh -c 'for i in $(seq 200); do echo $i; echo $i >&2; done' >both 2>&1");
        lab.sh("sort -nc both; test $(wc -l <both) = 400");
    });
}

#[test]
fn non_blocking_pipes_lose_nothing() {
    in_lab(|lab| {
        for tasks in [1, 2] {
            let ((input, mut feed), (mut drain, output)) =
                (io::pipe().unwrap(), io::pipe().unwrap());
            descriptors::set_nonblocking(&input).unwrap();
            descriptors::set_nonblocking(&output).unwrap();
            let words = [&format!("-n{tasks}"), "sh", "-c", "touch up-$SLURM_JOB_ID; exec cat"];
            let mut srun =
                lab.command("srun").args(words).stdin(input).stdout(output).spawn().unwrap();
            lab.await_file(&format!("up-{tasks}"));
            let text = "line\n".repeat(400_000);
            let expected = text.repeat(tasks);
            std::thread::spawn(move || feed.write_all(text.as_bytes()).unwrap());
            let (mut seen, mut sip) = (Vec::<u8>::new(), [0; 512]);
            while let count @ 1.. = drain.read(&mut sip).unwrap() {
                seen.extend(&sip[..count]);
            }
            assert!(srun.wait().unwrap().success() && seen == expected.as_bytes());
        }
    });
}

#[test]
fn a_task_that_reads_late_gets_everything_and_one_that_never_does_stops_nobody() {
    in_lab(|lab| {
        let script = "#!/bin/sh\ncase $SLURM_PROCID in\n0) cksum; touch first;;\n\
            1) until [ -e first ]; do sleep 0.05; done; cksum; touch second;;\n\
            2) ./gate;;\nesac";
        lab.script("task", script);
        let sum = lab.sh("seq 12000000 | tee input | cksum");
        let mut cat = lab.command("cat").arg("input").stdout(Stdio::piped()).spawn().unwrap();
        let mut command = lab.command("srun");
        command.args(["-n3", "./task"]).stdin(cat.stdout.take().unwrap()).stdout(Stdio::piped());
        let srun = command.spawn().unwrap();
        lab.await_file("second");
        assert!(peak_kibibytes(&srun) < 50_000 && cat.wait().unwrap().success());
        lab.sh("touch go");
        let both = format!("{sum}\n{sum}");
        assert_eq!(
            String::from_utf8(srun.wait_with_output().unwrap().stdout).unwrap().trim(),
            both
        );
        assert_eq!(lab.sh("srun -n3 ./task <input"), both);
        assert_eq!(lab.sh("printf 'a\\nb\\n' >two; { read -r; srun -n2 cat; } <two"), "b\nb");
    });
}

#[test]
fn input_that_cannot_be_kept_fails_the_step() {
    in_lab(|lab| {
        lab.sh("mkdir small; mount -t tmpfs -o size=1m tmpfs small");
        let errors = lab.refused(
            "yes | TMPDIR=small srun -n2 sh -c '[ $SLURM_PROCID = 0 ] && exec wc; exec ./gate'",
        );
        assert!(errors.contains("Could not keep standard input"), "{errors}");
    });
}

#[test]
fn signals_pass_a_stalled_reader() {
    in_lab(|lab| {
        lab.script("task", "#!/bin/sh\ntrap 'touch heard' USR1\n(trap '' USR1; yes) &\nwait; wait");
        let (mut srun, _reader) = stalled(lab, &["./task"]);
        signals::send(srun.id(), signals::USER1);
        lab.await_file("heard");
        assert!(peak_kibibytes(&srun) < 50_000);
        until("Ctrl-C to end srun", || {
            signals::send(srun.id(), signals::INTERRUPT);
            srun.try_wait().unwrap().is_some()
        });
        let (mut srun, _reader) = stalled(lab, &["-n2", "--label", "yes"]);
        signals::send(srun.id(), signals::TERMINATE);
        assert!(!srun.wait().unwrap().success());
        lab.sh("drain");
    });
}

#[test]
fn a_signal_ends_the_wait_for_a_fifo() {
    in_lab(|lab| {
        lab.sh("mkfifo fifo; for flag in -i -o; do
            srun $flag fifo true & eventually 1 sh -c 'squeue -hs | wc -l'; kill $!; drain; wait
        done");
    });
}

#[test]
fn a_job_is_cancelled_past_a_stalled_reader_who_still_gets_its_output() {
    in_lab(|lab| {
        let (mut srun, reader) = stalled(lab, &["sh", "-c", "seq 40000; touch written"]);
        lab.await_file("written");
        lab.sh("scancel 1; await 1 CANCELLED");
        let text = io::read_to_string(reader).unwrap();
        assert!(text.matches('\n').count() >= 40000 && text.contains("\n40000\n"));
        srun.wait().unwrap();
    });
}
