//! `scontrol create`, `update` and `delete`.

mod errors;
mod job;
mod node;
mod reservation;

use slotline_formats::exit::EarlyExit;
use slotline_formats::output::print_line;
use slotline_protocol::{Action, DescribeCluster, Edit, EditPartition, EditReservation, Refusal};

use self::errors::{failed, fixed_nodes};
use super::Scontrol;
use crate::keyword::{self, Operator, Setting, by_keyword};

/// slurm.conf takes a key only in full. Here these may be cut short.
const PARTITION_KEYS: &str = "AllowAccounts AllowGroups AllowQos Alternate Default DefaultTime \
    DenyAccounts DenyQos DisableRootJobs GraceTime Hidden MaxCPUsPerNode MaxNodes MaxTime MinNodes \
    Nodes OverSubscribe OverTimeLimit PreemptMode Priority PriorityJobFactor PriorityTier ReqResv \
    RootOnly State TRESBillingWeights";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Entity {
    Job,
    Step,
    Reservation,
    Node,
    Partition,
}

/// A command's words, less the one that says what they are about.
struct Specification<'w> {
    entity: Entity,
    name: Option<&'w str>,
    settings: Vec<Setting<'w>>,
}

impl<'w> Specification<'w> {
    /// The entity may be anywhere among the words. A job has a partition and a reservation, and a
    /// reservation a partition, so where several are named the first in [`Entity`] is meant.
    fn read(words: &'w [String]) -> Option<Self> {
        let mut settings = Setting::all(words);
        let entity_of = |(place, setting): (usize, &Setting)| {
            let entity = by_keyword! { setting.key;
                "JobId" => Entity::Job,
                "StepId" => Entity::Step,
                "ReservationName" => Entity::Reservation,
                "NodeName" => Entity::Node,
                "PartitionName" => Entity::Partition,
                _ => return None,
            };
            (setting.key.len() >= 3).then_some((entity, place))
        };
        let (entity, place) = settings.iter().enumerate().filter_map(entity_of).min()?;
        let key = settings.remove(place);
        // `create reservation ReservationName=x` names its entity twice.
        let again = settings.iter().enumerate().filter_map(entity_of).find(|it| it.0 == entity);
        let name = match settings.get(place) {
            _ if !key.is_bare() => Some(key.value),
            Some(next) if next.is_bare() => Some(settings.remove(place).word),
            _ => again.map(|(_, place)| settings.remove(place).value),
        };
        Some(Self { entity, name, settings })
    }

    fn partition(&self, name: &str, edit: Edit) -> EditPartition {
        let keys: Vec<_> = PARTITION_KEYS.split(' ').collect();
        let pair = |setting: &Setting| {
            let sign = match setting.operator {
                Operator::Add => "+",
                Operator::Remove => "-",
                Operator::None | Operator::Set => "",
            };
            let key = keyword::resolve(setting.key, &keys).unwrap_or(setting.key);
            (format!("{key}{sign}"), setting.value.into())
        };
        EditPartition {
            name: name.into(),
            edit,
            settings: self.settings.iter().map(pair).collect(),
        }
    }
}

impl Scontrol {
    pub(super) fn update(&self, words: &[String]) -> Result<(), EarlyExit> {
        if words.is_empty() {
            return Err(EarlyExit::plain("too few arguments for update keyword"));
        }
        let refused = failed("slurm_update error");
        let specification = Specification::read(words);
        let Some((it, name)) = specification.as_ref().and_then(|it| Some((it, it.name?))) else {
            return self.update_by_name(words);
        };
        match it.entity {
            _ if it.settings.is_empty() => Err(EarlyExit::plain("No changes specified")),
            Entity::Job => {
                let update = job::read(&it.settings)?;
                self.act("update", &[name.into()], Action::Update(update.into()))
            }
            Entity::Step => {
                Err(EarlyExit::unsupported("Updating a step", "Steps share their job's limit"))
            }
            Entity::Node => {
                let (mut connection, mut update) =
                    (self.connection()?, node::read(name, &it.settings)?);
                if name.eq_ignore_ascii_case("ALL") {
                    let nodes = connection.call(DescribeCluster)?.header.config.nodes;
                    update.names = nodes.into_iter().map(|node| node.name).collect();
                }
                connection.call(update).map_err(refused)
            }
            Entity::Partition => {
                self.connection()?.call(it.partition(name, Edit::Update)).map_err(refused)
            }
            Entity::Reservation => {
                let edit = reservation::read(Edit::Update, it.name, &it.settings)?;
                self.connection()?.call(edit).map_err(refused)?;
                print_line("Reservation updated.")
            }
        }
    }

    /// With no id, `Name=` says which jobs to change.
    fn update_by_name(&self, words: &[String]) -> Result<(), EarlyExit> {
        let is_name = |word: &&String| {
            ["Name", "JobName"].iter().any(|it| it.eq_ignore_ascii_case(Setting::read(word).key))
        };
        let Some(name) = words.iter().find(is_name) else {
            return Err(EarlyExit::plain(
                "No valid entity in update command\n\
                 Input line must include \"NodeName\", \"PartitionName\", \"Reservation\" or \"JobId\"",
            ));
        };
        let update = job::read(&Setting::all(words))?;
        self.act("update", std::slice::from_ref(name), Action::Update(update.into()))
    }

    pub(super) fn create(&self, words: &[String]) -> Result<(), EarlyExit> {
        let first = words.first().ok_or_else(|| keyword::too_few("create"))?;
        match Specification::read(words) {
            Some(it @ Specification { entity: Entity::Partition, name: Some(name), .. }) => {
                let refused = failed("Error creating the partition");
                self.connection()?.call(it.partition(name, Edit::Create)).map_err(refused)
            }
            Some(Specification { entity: Entity::Reservation, name, settings }) => {
                self.reserve(reservation::read(Edit::Create, name, &settings)?)
            }
            Some(Specification { entity: Entity::Node, .. }) => Err(fixed_nodes()),
            _ => Err(EarlyExit::error(format_args!("Invalid creation entity: {first}"))),
        }
    }

    fn reserve(&self, edit: EditReservation) -> Result<(), EarlyExit> {
        let anywhere = edit.nodes.is_none() && !edit.all_nodes && edit.partition.is_none();
        let created = self.connection()?.call(edit);
        if anywhere && created == Err(Refusal::NodesBusy) {
            print_line(
                "Note, unless nodes are directly requested a reservation must exist in a single \
                 partition.\nIf no partition is requested the default partition is assumed.",
            )?;
        }
        let name = created.map_err(failed("Error creating the reservation"))?;
        print_line(format_args!("Reservation created: {name}"))
    }

    pub(super) fn delete(&self, words: &[String]) -> Result<(), EarlyExit> {
        let refused = |what| failed(format!("delete_{what} {}", words.join(" ")));
        let specification = Specification::read(words).filter(|it| it.settings.is_empty());
        match specification.as_ref().and_then(|it| Some((it, it.entity, it.name?))) {
            Some((it, Entity::Partition, name)) => self
                .connection()?
                .call(it.partition(name, Edit::Delete))
                .map_err(refused("partition")),
            Some((it, Entity::Reservation, _)) => {
                let edit = reservation::read(Edit::Delete, it.name, &[])?;
                self.connection()?.call(edit).map(drop).map_err(refused("reservation"))
            }
            Some((_, Entity::Node, _)) => Err(fixed_nodes()),
            _ => Err(EarlyExit::error(
                "Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'",
            )),
        }
    }
}
