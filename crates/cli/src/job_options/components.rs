//! The options of a heterogeneous job: those of each component, with a colon between them on a
//! command line, and `hetjob` in a script.

use std::ffi::OsString;

use slotline_controller::host::environment::{HET_GROUP, HET_SIZE};
use slotline_formats::exit::EarlyExit;
use slotline_formats::invocation;
use slotline_model::MAX_COMPONENTS;
use slotline_protocol::{Payload, Refusal, Submit};

use super::{CommandLine, JobOptions, Submitter, grammar, variables};
use crate::flags::{self, Flags, Occurrence, Scanned};

/// The options that hold for the components after the one that they are given to.
const PROPAGATED: &str = "account begin chdir clusters comment deadline dependency disable-status \
    distribution error exclude export export-file get-user-env hold ignore-pbs immediate input \
    job-name jobid kill-command kill-on-bad-exit label mem mpi nice no-requeue no-shell open-mode \
    output parsable priority propagate pty qos quiet quit-on-interrupt requeue reservation signal \
    test-only time time-min unbuffered wait wckey wrap";

impl<F: Flags> CommandLine<F> {
    /// There is at least one. Under srun each has a command, and else only the last has operands.
    pub(crate) fn scan_components(
        submitter: Submitter,
        words: Vec<OsString>,
    ) -> Result<Vec<Self>, EarlyExit> {
        let mut lines = vec![Self::scan(submitter, words)?];
        while let Some(rest) = lines.last_mut().and_then(Self::split_off_rest) {
            check_count(lines.len() + 1)?;
            lines.push(Self::scan(submitter, rest)?);
        }
        Ok(lines)
    }

    /// A colon that ends srun's line is an argument, as in `sh -c :`.
    fn split_off_rest(&mut self) -> Option<Vec<OsString>> {
        let operands = &mut self.scanned.operands;
        let colon = operands.iter().position(|word| word == ":")?;
        let separates =
            colon == 0 || self.submitter == Submitter::Srun && colon + 1 < operands.len();
        separates.then(|| operands.drain(colon..).skip(1).collect())
    }

    /// The `#SBATCH` lines of each component. There is at least one.
    pub(crate) fn directives_by_component(
        &self,
        mut words: Vec<OsString>,
    ) -> Result<Vec<Scanned>, EarlyExit> {
        let mut all = Vec::new();
        loop {
            let mut own = self.directives(words)?;
            if !own.operands.first().is_some_and(|it| it == "hetjob" || it == "packjob") {
                return Ok(all.into_iter().chain([own]).collect());
            }
            words = own.operands.drain(..).skip(1).collect();
            all.push(own);
            check_count(all.len() + 1)?;
        }
    }

    /// What the next component inherits.
    pub(crate) fn propagated(&self, directives: &Scanned) -> Vec<Occurrence> {
        let uses = self.inherited.iter().chain(&directives.flags).chain(&self.scanned.flags);
        uses.filter(|it| PROPAGATED.split(' ').any(|name| name == it.flag)).cloned().collect()
    }

    pub(crate) fn inheriting(self, inherited: Vec<Occurrence>) -> Self {
        Self { inherited, ..self }
    }

    /// Inside a heterogeneous job, takes the variables that describe one component in place of
    /// those that describe its leader.
    pub(crate) fn in_component(self, offset: u32) -> Self {
        let size = invocation::variable(HET_SIZE).and_then(|it| it.parse::<usize>().ok());
        let Some(size) = size.map(|size| size.min(MAX_COMPONENTS)) else { return self };
        let own = |(name, flag): (String, &'static str)| {
            let is_set = |it| std::env::var_os(format!("{name}{HET_GROUP}{it}")).is_some();
            let differs = flag != "jobid" && (0..size).any(is_set);
            (if differs { format!("{name}{HET_GROUP}{offset}") } else { name }, flag)
        };
        let names = variables::of::<F>(self.submitter).into_iter().map(own);
        let from_variables = flags::from_variables(&grammar(&self.command, self.submitter), names);
        Self { from_variables, ..self }
    }
}

fn check_count(components: usize) -> Result<(), Refusal> {
    if components > MAX_COMPONENTS { Err(Refusal::TooManyComponents) } else { Ok(()) }
}

/// The options of sbatch or salloc.
pub(crate) struct Components {
    pub(crate) leader: JobOptions,
    pub(crate) followers: Vec<JobOptions>,
}

impl Components {
    /// A component takes the line and the directives in its place, where there are any.
    pub(crate) fn read<F: Flags>(
        mut lines: Vec<CommandLine<F>>,
        mut directives: Vec<Scanned>,
    ) -> Result<(F, Self), EarlyExit> {
        let (count, submitter) = (lines.len().max(directives.len()), lines[0].submitter);
        let operands = lines.iter_mut().flat_map(|it| it.scanned.operands.drain(..)).collect();
        while lines.len() < count {
            lines.push(CommandLine::scan(submitter, Vec::new())?);
        }
        directives.resize_with(count, Scanned::default);
        lines[count - 1].scanned.operands = operands;
        let (mut own, mut inherited, mut followers) = (Vec::new(), Vec::new(), Vec::new());
        for (line, directives) in lines.into_iter().zip(&directives) {
            let line = line.inheriting(inherited);
            inherited = if count > 1 { line.propagated(directives) } else { Vec::new() };
            let (flags, options) = line.finish(directives)?;
            own.push(flags);
            followers.push(options);
        }
        // The last has inherited all of the command's own flags.
        Ok((own.swap_remove(count - 1), Self { leader: followers.remove(0), followers }))
    }

    /// `complete` is for what each component's request has from its command.
    pub(crate) fn submit(
        &self,
        name: &str,
        payload: Payload,
        complete: impl Fn(&mut Submit),
    ) -> Result<Submit, Refusal> {
        let one = |options: &JobOptions, payload| {
            let mut submit = options.submit(name, payload)?;
            complete(&mut submit);
            Ok::<_, Refusal>(submit)
        };
        let leader = one(&self.leader, payload)?;
        let followers = self.followers.iter().map(|it| one(it, Default::default()));
        Ok(Submit { followers: followers.collect::<Result<_, _>>()?, ..leader })
    }

    /// The last component has what any of them was given.
    pub(crate) fn common(&self) -> &JobOptions {
        self.followers.last().unwrap_or(&self.leader)
    }
}
