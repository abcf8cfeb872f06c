//! Where each task's input comes from and its output goes: `--input`, `--output`, `--error`,
//! `--label`, `--unbuffered` and `--pty`.
//!
//! Output always passes through srun, since a task may not notice or say that a write has failed.
//! Input is given to a task itself where it can be. A terminal is never given away: it belongs to
//! srun's session, and the task is in another.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Seek, SeekFrom};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::rc::Rc;
use std::sync::Arc;

use slotline_formats::{invocation, stderr};
use slotline_model::{Details, OpenMode, RawText};
use slotline_runtime::terminal::{self, Pty, RawMode};
use slotline_runtime::{descriptors, signals, task};
use slotline_syntax::pattern::Writer;

use super::attached::Attached;
use super::flags::Srun;
use super::input::InputRelay;
use super::output::{Flow, OutputRelay};
use super::sink::{Progress, Sink};
use crate::allocation::CANCELLING_SIGNALS;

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

/// How one output stream of one task is passed on.
struct Route {
    sink: Rc<Sink>,
    by_line: bool,
    /// Through a terminal, since only that makes a C program flush each line.
    eager: bool,
}

/// The files that a component of the step names.
pub(super) struct Files<'a> {
    pub(super) details: &'a Details,
    pub(super) work_dir: RawText,
    pub(super) mode: OpenMode,
}

impl Files<'_> {
    fn path(&self, task: &Writer, pattern: &RawText) -> RawText {
        self.work_dir.as_path().join(task.expand(pattern).as_path()).into()
    }
}

pub(super) struct Streams<'a> {
    flags: &'a Srun,
    tasks: u32,
    /// Each is opened, and truncated, once.
    files: BTreeMap<RawText, Rc<Sink>>,
    ours: [Rc<Sink>; 2],
    pub(super) progress: Arc<Progress>,
    pub(super) input: InputRelay,
    pub(super) outputs: Vec<OutputRelay>,
    pub(super) attached: Rc<Attached>,
    /// The far side of the first task's terminal.
    pub(super) terminal: Option<File>,
    /// Of srun's own terminal, while the first task has the keys.
    pub(super) raw_mode: Option<RawMode>,
}

impl<'a> Streams<'a> {
    pub(super) fn new(flags: &'a Srun, tasks: u32) -> io::Result<Self> {
        let progress = Arc::new(Progress::new()?);
        Ok(Self {
            flags,
            tasks,
            files: BTreeMap::new(),
            ours: own_sinks(&progress)?,
            progress,
            input: InputRelay::new(copy(io::stdin())?),
            outputs: Vec::new(),
            attached: Rc::default(),
            terminal: None,
            raw_mode: None,
        })
    }

    /// A task's input, output and error.
    pub(super) fn connect(&mut self, task: &Writer, files: &Files) -> io::Result<[OwnedFd; 3]> {
        match (self.flags.pty, task.task) {
            (true, 0) => return self.open_terminal(),
            (true, _) => return Ok([null()?, null()?, null()?]),
            (false, _) => {}
        }
        let output = Target::of(files.details.stdout.as_ref());
        let error = Target::of(files.details.stderr.as_ref().or(files.details.stdout.as_ref()));
        let sinks = [self.route(task, files, &output, 0)?, self.route(task, files, &error, 1)?];
        let [output, error] = self.relays(task.task, sinks)?;
        Ok([self.input(task, files)?, output, error])
    }

    /// A line of srun's own. It takes its turn with the tasks' errors, and never waits for a reader.
    pub(super) fn say(&self, text: impl Display) {
        let mut line = stderr::line(text);
        if self.raw_mode.is_some() && self.ours[1].file().is_terminal() {
            line.insert(line.len() - 1, b'\r');
        }
        self.ours[1].write(line);
    }

    pub(super) fn info(&self, text: impl Display) {
        self.say(format_args!("{}: {text}", invocation::name()));
    }

    pub(super) fn error(&self, text: impl Display) {
        self.info(format_args!("error: {text}"));
    }

    pub(super) fn sinks(&self) -> impl Iterator<Item = &Rc<Sink>> {
        self.ours.iter().chain(self.files.values())
    }

    pub(super) fn is_idle(&self) -> bool {
        self.sinks().all(|sink| sink.is_idle())
    }

    /// Takes the last words of tasks that have exited.
    pub(super) fn pump_where(&mut self, exited: impl Fn(u32) -> bool) {
        self.outputs.retain_mut(|relay| !exited(relay.task) || relay.pump() != Flow::Closed);
    }

    /// Once no task is left: passes on what there is room for, and closes each pipe that is empty.
    pub(super) fn drain(&mut self) {
        self.outputs.retain_mut(|relay| relay.sink.is_full() || relay.pump() == Flow::Moved);
    }

    fn input(&mut self, task: &Writer, files: &Files) -> io::Result<OwnedFd> {
        match Target::of(files.details.stdin.as_ref()) {
            Target::File(pattern) => {
                let path = files.path(task, &pattern);
                open_named(&path, || File::open(path.as_path())).map(Into::into)
            }
            Target::Ours(Some(only)) if only != task.task => null(),
            Target::Ours(only) => match direct_input(only.is_some() || self.tasks == 1)? {
                Some(input) => Ok(input.into()),
                None => {
                    let (reader, writer) = io::pipe()?;
                    self.input.add(unblocked(writer)?);
                    Ok(reader.into())
                }
            },
        }
    }

    /// None if the output is thrown away.
    fn route(
        &mut self,
        task: &Writer,
        files: &Files,
        target: &Target,
        stream: usize,
    ) -> io::Result<Option<Route>> {
        let (sink, shared) = match target {
            Target::File(pattern) => (self.create(files.path(task, pattern), files.mode)?, false),
            Target::Ours(Some(only)) if *only != task.task => return Ok(None),
            Target::Ours(only) => (self.ours[stream].clone(), only.is_none() && self.tasks > 1),
        };
        let by_line = self.flags.label || shared && !self.flags.unbuffered;
        let eager = self.flags.unbuffered && stream == 0;
        Ok((!is_null(sink.file())?).then_some(Route { sink, by_line, eager }))
    }

    /// Output and errors that go to one place share a pipe, which keeps them in order.
    fn relays(
        &mut self,
        task: u32,
        [output, error]: [Option<Route>; 2],
    ) -> io::Result<[OwnedFd; 2]> {
        let together = output.as_ref().zip(error.as_ref()).is_some_and(|(output, error)| {
            Rc::ptr_eq(&output.sink, &error.sink)
                && !(output.by_line || error.by_line || output.eager)
        });
        let output = self.relay(task, output, false)?;
        let error = if together { output.try_clone()? } else { self.relay(task, error, true)? };
        Ok([output, error])
    }

    fn relay(&mut self, task: u32, route: Option<Route>, is_error: bool) -> io::Result<OwnedFd> {
        let Some(Route { sink, by_line, eager }) = route else { return null() };
        let (ours, theirs): (OwnedFd, OwnedFd) = match eager {
            true => Pty::open_raw().map(|pty| (pty.controller.into(), pty.device))?,
            false => io::pipe().map(|(reader, writer)| (reader.into(), writer.into()))?,
        };
        let width = (self.tasks - 1).to_string().len();
        let label = if self.flags.label { format!("{task:width$}: ") } else { String::new() };
        self.outputs.push(
            OutputRelay::new(task, unblocked(ours)?, sink, label, by_line)
                .copied_to(&self.attached, is_error),
        );
        Ok(theirs)
    }

    fn open_terminal(&mut self) -> io::Result<[OwnedFd; 3]> {
        let Pty { controller, device } = Pty::open()?;
        terminal::size(&io::stdin())
            .into_iter()
            .for_each(|size| terminal::resize(&controller, size));
        let controller = unblocked(controller)?;
        self.input.add(controller.try_clone()?);
        self.outputs.push(
            OutputRelay::new(
                0,
                controller.try_clone()?,
                self.ours[0].clone(),
                String::new(),
                false,
            )
            .copied_to(&self.attached, false),
        );
        self.terminal = Some(controller);
        Ok([device.try_clone()?, device.try_clone()?, device])
    }

    fn create(&mut self, path: RawText, mode: OpenMode) -> io::Result<Rc<Sink>> {
        if let Some(file) = self.files.get(&path) {
            return Ok(file.clone());
        }
        let file = open_named(&path, || task::create(path.as_path(), mode))?;
        let sink = Sink::new(path.to_string(), file, &self.progress)?;
        Ok(self.files.entry(path).or_insert(Rc::new(sink)).clone())
    }
}

/// Standard output and error. After `2>&1` they are one, so that lines keep their order.
fn own_sinks(progress: &Arc<Progress>) -> io::Result<[Rc<Sink>; 2]> {
    let (output, error) = (copy(io::stdout())?, copy(io::stderr())?);
    let identity = |file: &File| file.metadata().map(|it| (it.dev(), it.ino()));
    let same = identity(&output)? == identity(&error)?;
    let sink = |name: &str, file| Sink::new(name.into(), file, progress).map(Rc::new);
    let output = sink("standard output", output)?;
    Ok([output.clone(), if same { output } else { sink("standard error", error)? }])
}

fn is_null(file: &File) -> io::Result<bool> {
    let file = file.metadata()?;
    Ok(file.file_type().is_char_device() && file.rdev() == fs::metadata("/dev/null")?.rdev())
}

/// srun's input in a form that a task can read for itself, if there is one. A task does not expect
/// a non-blocking one. Several can each have a file, but must not share their place in it.
fn direct_input(alone: bool) -> io::Result<Option<File>> {
    let mut ours = copy(io::stdin())?;
    if alone && !ours.is_terminal() && !descriptors::is_nonblocking(&ours) {
        return Ok(Some(ours));
    }
    // A file that srun may not open again is relayed.
    let Some(Ok(mut theirs)) = ours.metadata()?.is_file().then(|| File::open("/proc/self/fd/0"))
    else {
        return Ok(None);
    };
    theirs.seek(SeekFrom::Start(ours.stream_position()?))?;
    Ok(Some(theirs))
}

/// Opening a FIFO waits for its other end. Ctrl-C then ends srun, and the step with it.
fn open_named(path: &RawText, open: impl FnOnce() -> io::Result<File>) -> io::Result<File> {
    let waits = fs::metadata(path.as_path()).is_ok_and(|it| it.file_type().is_fifo());
    let opened = if waits { signals::while_unblocked(&CANCELLING_SIGNALS, open) } else { open() };
    opened.map_err(|error| {
        io::Error::other(format!("Could not open {path}: {}", task::describe(&error)))
    })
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
