//! Where each task's input comes from and its output goes: `--input`, `--output`, `--error`,
//! `--label`, `--unbuffered` and `--pty`.
//!
//! A task is given a descriptor itself wherever nothing has to be done to the bytes. A terminal is
//! never given away: it belongs to srun's session, and the task is in another.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, OwnedFd};
use std::rc::Rc;

use slotline_model::{Details, OpenMode, RawText};
use slotline_runtime::terminal::{self, Pty};
use slotline_runtime::{descriptors, task};
use slotline_syntax::pattern::Writer;

use super::flags::Srun;
use super::relay::{InputRelay, OutputRelay};

/// What one of the three options names.
enum Target {
    /// srun's own stream, for every task or for one.
    Ours(Option<u32>),
    File(RawText),
}

impl Target {
    fn of(option: Option<&RawText>) -> Self {
        let Some(name) = option else { return Self::Ours(None) };
        match name.to_string_lossy().to_lowercase().as_str() {
            "all" | "-" => Self::Ours(None),
            "none" => Self::File("/dev/null".into()),
            word => word.parse().map_or(Self::File(name.clone()), |task| Self::Ours(Some(task))),
        }
    }
}

pub(super) struct Streams<'a> {
    flags: &'a Srun,
    details: &'a Details,
    work_dir: RawText,
    mode: OpenMode,
    tasks: u32,
    /// Each is opened, and truncated, once.
    files: BTreeMap<RawText, Rc<File>>,
    ours: [Rc<File>; 2],
    pub(super) input: InputRelay,
    pub(super) outputs: Vec<OutputRelay>,
    /// The far side of the first task's terminal.
    pub(super) terminal: Option<File>,
}

impl<'a> Streams<'a> {
    pub(super) fn new(
        flags: &'a Srun,
        details: &'a Details,
        work_dir: RawText,
        mode: OpenMode,
        tasks: u32,
    ) -> io::Result<Self> {
        Ok(Self {
            flags,
            details,
            work_dir,
            mode,
            tasks,
            files: BTreeMap::new(),
            ours: [Rc::new(copy(io::stdout())?), Rc::new(copy(io::stderr())?)],
            input: InputRelay::new(copy(io::stdin())?),
            outputs: Vec::new(),
            terminal: None,
        })
    }

    /// A task's input, output and error.
    pub(super) fn connect(&mut self, task: &Writer) -> io::Result<[OwnedFd; 3]> {
        match (self.flags.pty, task.task) {
            (true, 0) => return self.open_terminal(),
            (true, _) => return Ok([null()?, null()?, null()?]),
            (false, _) => {}
        }
        let output = Target::of(self.details.stdout.as_ref());
        let error = Target::of(self.details.stderr.as_ref().or(self.details.stdout.as_ref()));
        Ok([self.input(task)?, self.output(task, &output, 0)?, self.output(task, &error, 1)?])
    }

    fn input(&mut self, task: &Writer) -> io::Result<OwnedFd> {
        match Target::of(self.details.stdin.as_ref()) {
            Target::File(pattern) => {
                let path = self.path(task, &pattern);
                File::open(path.as_path()).map(Into::into).map_err(|error| naming(&path, &error))
            }
            Target::Ours(Some(only)) if only != task.task => null(),
            Target::Ours(only)
                if (only.is_some() || self.tasks == 1) && !io::stdin().is_terminal() =>
            {
                copy(io::stdin()).map(Into::into)
            }
            Target::Ours(_) => {
                let (reader, writer) = io::pipe()?;
                self.input.add(unblocked(writer)?);
                Ok(reader.into())
            }
        }
    }

    fn output(&mut self, task: &Writer, target: &Target, stream: usize) -> io::Result<OwnedFd> {
        let (sink, shared) = match target {
            Target::File(pattern) => (self.create(self.path(task, pattern))?, false),
            Target::Ours(Some(only)) if *only != task.task => return null(),
            Target::Ours(only) => (self.ours[stream].clone(), only.is_none() && self.tasks > 1),
        };
        // Only a terminal makes a C program flush each line.
        let eager = self.flags.unbuffered && stream == 0;
        if !(shared || eager || self.flags.label || sink.is_terminal()) {
            return copy(&*sink).map(Into::into);
        }
        let (ours, theirs): (OwnedFd, OwnedFd) = match eager {
            true => Pty::open_raw().map(|pty| (pty.controller.into(), pty.device))?,
            false => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
        };
        let width = (self.tasks - 1).to_string().len();
        let label =
            if self.flags.label { format!("{:width$}: ", task.task) } else { String::new() };
        let by_line = self.flags.label || shared && !self.flags.unbuffered;
        self.outputs.push(OutputRelay::new(unblocked(ours)?, sink, label, by_line));
        Ok(theirs)
    }

    fn open_terminal(&mut self) -> io::Result<[OwnedFd; 3]> {
        let Pty { controller, device } = Pty::open()?;
        terminal::size(&io::stdin())
            .into_iter()
            .for_each(|size| terminal::resize(&controller, size));
        let controller = unblocked(controller)?;
        self.input.add(controller.try_clone()?);
        self.outputs.push(OutputRelay::new(
            controller.try_clone()?,
            self.ours[0].clone(),
            String::new(),
            false,
        ));
        self.terminal = Some(controller);
        Ok([device.try_clone()?, device.try_clone()?, device])
    }

    fn path(&self, task: &Writer, pattern: &RawText) -> RawText {
        self.work_dir.as_path().join(task.expand(pattern).as_path()).into()
    }

    fn create(&mut self, path: RawText) -> io::Result<Rc<File>> {
        if let Some(file) = self.files.get(&path) {
            return Ok(file.clone());
        }
        let file =
            task::create(path.as_path(), self.mode).map_err(|error| naming(&path, &error))?;
        Ok(self.files.entry(path).or_insert(Rc::new(file)).clone())
    }
}

fn naming(path: &RawText, error: &io::Error) -> io::Error {
    io::Error::other(format!("Could not open {path}: {}", task::describe(error)))
}

fn copy(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

fn unblocked(end: impl Into<OwnedFd>) -> io::Result<File> {
    let file = File::from(end.into());
    descriptors::set_nonblocking(&file).map(|()| file)
}

fn null() -> io::Result<OwnedFd> {
    File::options().read(true).write(true).open("/dev/null").map(Into::into)
}
