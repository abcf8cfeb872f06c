//! srun and salloc at a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;

use slotline_runtime::descriptors;
use slotline_runtime::terminal::{self, Pty, Size};

use crate::harness::{in_lab, processes, until};
use crate::lab::Lab;

pub(crate) struct Screen {
    keyboard: File,
    program: Child,
    unread: String,
}

impl Screen {
    pub(crate) fn open(lab: &Lab, words: &[&str]) -> Self {
        let Pty { controller, device } = Pty::open().unwrap();
        terminal::resize(&controller, Size { rows: 31, columns: 97 });
        descriptors::set_nonblocking(&controller).unwrap();
        let mut command = lab.command(words[0]);
        command
            .args(&words[1..])
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device);
        lab.script(".bashrc", "PS1='ready> '");
        let program = terminal::control_in(&mut command).spawn().unwrap();
        Self { keyboard: controller, program, unread: String::new() }
    }

    pub(crate) fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub(crate) fn see(&mut self, text: &str) {
        until(text, || {
            let _ = self.keyboard.read_to_string(&mut self.unread);
            self.unread
                .find(text)
                .map(|place| self.unread.drain(..place + text.len()).count())
                .is_some()
        });
    }
}

#[test]
fn a_shell_under_srun_has_a_size_ctrl_c_and_job_control() {
    in_lab(|lab| {
        let mut screen = Screen::open(lab, &["srun", "--pty", "bash"]);
        screen.see("ready> ");
        screen.press("stty size\r");
        screen.see("31 97");
        terminal::resize(&screen.keyboard, Size { rows: 40, columns: 120 });
        screen.press("until [ $(stty size | cut -c1) = 4 ]; do sleep 0.05; done; stty size\r");
        screen.see("40 120");
        screen.press("sleep 7777\r");
        until("sleep", || !processes("sleep 7777").is_empty());
        screen.press("\x1a");
        screen.see("Stopped");
        screen.press("fg\r");
        until("sleep to go on", || lab.sh("ps -o stat= -C sleep") == "S+");
        screen.press("\x03");
        screen.see("^C");
        screen.press("exit $(($? - 123))\r");
        screen.see("Exited with exit code 7");
        assert_eq!(screen.program.wait().unwrap().code(), Some(7));
        assert_eq!(lab.states(), "FAILED");
    });
}

#[test]
fn a_second_ctrl_c_ends_a_step() {
    in_lab(|lab| {
        let mut screen = Screen::open(lab, &["srun", "./gate"]);
        lab.await_file("up-1");
        screen.press("\x03");
        screen.see("one more within 1 sec");
        until("srun to end", || {
            let _ = screen.keyboard.write_all(b"\x03");
            screen.program.try_wait().unwrap().is_some()
        });
        lab.await_quiet();
    });
}

#[test]
fn salloc_gives_a_shell_that_hears_of_a_revocation() {
    in_lab(|lab| {
        let mut screen = Screen::open(lab, &["salloc", "-N2"]);
        screen.see("ready> ");
        screen.press("srun printenv SLURMD_NODENAME | sort | xargs\r");
        screen.see("n1 n2");
        lab.sh("scancel 1");
        screen.see("Job allocation 1 has been revoked.");
        screen.press("exit\r");
        screen.see("Relinquishing");
        assert!(screen.program.wait().unwrap().success());
    });
}

#[test]
fn off_a_terminal_pty_is_disregarded() {
    in_lab(|lab| {
        let (ended, output, errors) =
            lab.attempt("echo 'tty; echo ran' | timeout 60 srun --pty bash");
        assert_eq!((ended, &*output), (true, "not a tty\nran"));
        assert!(
            errors.ends_with("Not using a pseudo-terminal, disregarding --pty option"),
            "{errors}"
        );
    });
}
