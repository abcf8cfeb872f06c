//! The columns that say what a step has used, which sacct and sstat share.

use itertools::Itertools;
use slotline_model::{Consumption, Extreme, Seconds, Spread, Step};
use slotline_syntax::size::{Scale, Unit};
use slotline_syntax::time;

use crate::table::{Column, columns};

/// A row that may be a step with measurements. The columns are blank for any other.
pub(crate) trait Measured {
    fn step(&self) -> Option<&Step>;
    fn scale(&self) -> Scale;
}

#[derive(Clone, Copy)]
enum Measure {
    Cpu,
    Read,
    Written,
    Resident,
    Pages,
    Virtual,
    GpuMemory,
    GpuPercent,
}

#[derive(Clone, Copy)]
enum Statistic {
    Mean,
    Total,
    /// That of the task which used most or, of CPU time, least.
    Extreme,
    ExtremeNode,
    ExtremeTask,
}

impl Measure {
    fn of(self, used: &Consumption) -> Option<(u64, &Extreme)> {
        let spread: &Spread = match self {
            Self::Cpu => {
                return Some((used.user_micros + used.system_micros, &used.least_cpu_micros));
            }
            Self::Read => &used.read_bytes,
            Self::Written => &used.written_bytes,
            Self::Resident => &used.resident_bytes,
            Self::Pages => &used.page_faults,
            Self::Virtual => &used.virtual_bytes,
            Self::GpuMemory => &used.gpu.as_ref()?.memory_bytes,
            Self::GpuPercent => &used.gpu.as_ref()?.percent,
        };
        Some((spread.total, &spread.most))
    }

    fn write(self, amount: u64, scale: Scale) -> String {
        match (self, scale) {
            (Self::Cpu, _) => time::write(Seconds((amount / 1_000_000).cast_signed())),
            (Self::Pages | Self::GpuPercent, _) => amount.to_string(),
            (Self::GpuMemory, Scale::Exact) => scale.write(amount >> 20, Unit::Mebi),
            (Self::Read | Self::Written, Scale::Exact) => {
                Scale::To(Unit::Mebi).write(amount, Unit::One)
            }
            (_, Scale::Exact) => scale.write(amount.div_ceil(1024), Unit::Kibi),
            _ => scale.write(amount, Unit::One),
        }
    }

    fn tres_name(self) -> &'static str {
        ["cpu", "fs/disk", "fs/disk", "mem", "pages", "vmem", "gres/gpumem", "gres/gpuutil"]
            [self as usize]
    }
}

fn figure(row: &impl Measured, measure: Measure, statistic: Statistic) -> Option<String> {
    let step = row.step()?;
    let (total, extreme) = measure.of(&step.consumed)?;
    Some(match statistic {
        Statistic::Mean => measure.write(total / u64::from(step.tasks.max(1)), row.scale()),
        Statistic::Total => measure.write(total, row.scale()),
        Statistic::Extreme => measure.write(extreme.value, row.scale()),
        Statistic::ExtremeNode => step.nodes.get(extreme.node as usize)?.clone(),
        Statistic::ExtremeTask => extreme.task.to_string(),
    })
}

/// `cpu=00:00:01,mem=120K`.
fn list(row: &impl Measured, measures: &[Measure], statistic: Statistic) -> String {
    let item = |&it: &Measure| Some(format!("{}={}", it.tres_name(), figure(row, it, statistic)?));
    measures.iter().filter_map(item).join(",")
}

pub(crate) fn columns<R: Measured>() -> Vec<Column<R>> {
    use Measure::*;
    use Statistic::*;
    const IN: &[Measure] = &[Cpu, Read, GpuMemory, GpuPercent, Resident, Pages, Virtual];
    // Only the least of CPU time is kept, and only the most of the rest.
    const LEAST: &[Measure] = &[Cpu];
    const MOST: &[Measure] = &[Read, GpuMemory, GpuPercent, Resident, Pages, Virtual];
    columns! { r: R;
        "AveCPU" in 10 => figure(r, Cpu, Mean);
        "AveCPUFreq" in 10 => r.step().map(|_| "0");
        "AveDiskRead" in 14 => figure(r, Read, Mean);
        "AveDiskWrite" in 14 => figure(r, Written, Mean);
        "AvePages" in 10 => figure(r, Pages, Mean);
        "AveRSS" in 10 => figure(r, Resident, Mean);
        "AveVMSize" in 10 => figure(r, Virtual, Mean);
        "ConsumedEnergy" in 14 => r.step().map(|_| "0");
        "ConsumedEnergyRaw" in 17 => r.step().map(|_| "0");
        "MaxDiskRead" in 12 => figure(r, Read, Extreme);
        "MaxDiskReadNode" in 15 => figure(r, Read, ExtremeNode);
        "MaxDiskReadTask" in 15 => figure(r, Read, ExtremeTask);
        "MaxDiskWrite" in 12 => figure(r, Written, Extreme);
        "MaxDiskWriteNode" in 16 => figure(r, Written, ExtremeNode);
        "MaxDiskWriteTask" in 16 => figure(r, Written, ExtremeTask);
        "MaxPages" in 8 => figure(r, Pages, Extreme);
        "MaxPagesNode" in 12 => figure(r, Pages, ExtremeNode);
        "MaxPagesTask" in 14 => figure(r, Pages, ExtremeTask);
        "MaxRSS" in 10 => figure(r, Resident, Extreme);
        "MaxRSSNode" in 10 => figure(r, Resident, ExtremeNode);
        "MaxRSSTask" in 10 => figure(r, Resident, ExtremeTask);
        "MaxVMSize" in 10 => figure(r, Virtual, Extreme);
        "MaxVMSizeNode" in 14 => figure(r, Virtual, ExtremeNode);
        "MaxVMSizeTask" in 14 => figure(r, Virtual, ExtremeTask);
        "MinCPU" in 10 => figure(r, Cpu, Extreme);
        "MinCPUNode" in 10 => figure(r, Cpu, ExtremeNode);
        "MinCPUTask" in 10 => figure(r, Cpu, ExtremeTask);
        "ReqCPUFreq" in 10 => "Unknown";
        "ReqCPUFreqGov" in 13 => "Unknown";
        "ReqCPUFreqMax" in 13 => "Unknown";
        "ReqCPUFreqMin" in 13 => "Unknown";
        "TRESUsageInAve" in 14 => list(r, IN, Mean);
        "TRESUsageInMax" in 14 => list(r, MOST, Extreme);
        "TRESUsageInMaxNode" in 18 => list(r, MOST, ExtremeNode);
        "TRESUsageInMaxTask" in 18 => list(r, MOST, ExtremeTask);
        "TRESUsageInMin" in 14 => list(r, LEAST, Extreme);
        "TRESUsageInMinNode" in 18 => list(r, LEAST, ExtremeNode);
        "TRESUsageInMinTask" in 18 => list(r, LEAST, ExtremeTask);
        "TRESUsageInTot" in 14 => list(r, IN, Total);
        "TRESUsageOutAve" in 15 => list(r, &[Written], Mean);
        "TRESUsageOutMax" in 15 => list(r, &[Written], Extreme);
        "TRESUsageOutMaxNode" in 19 => list(r, &[Written], ExtremeNode);
        "TRESUsageOutMaxTask" in 19 => list(r, &[Written], ExtremeTask);
        "TRESUsageOutMin" in 15 => "";
        "TRESUsageOutMinNode" in 19 => "";
        "TRESUsageOutMinTask" in 19 => "";
        "TRESUsageOutTot" in 15 => list(r, &[Written], Total);
    }
}
