//! What sstat can say of a running step.

use slotline_model::Step;
use slotline_syntax::hostlist;
use slotline_syntax::size::Scale;

use crate::table::{Column, columns};
use crate::usage::{self, Measured};

// The formats that are used where the user gives none.
pub const DEFAULT_FORMAT: &str = "JobID,AllocTRES,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,\
    MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,\
    MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy,\
    MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,\
    MaxDiskWriteTask,AveDiskWrite,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,\
    TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot,\
    TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,\
    TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot";

pub struct Row {
    pub label: String,
    pub allocated: String,
    pub scale: Scale,
    pub step: Step,
}

impl Measured for Row {
    fn step(&self) -> Option<&Step> {
        Some(&self.step)
    }

    fn scale(&self) -> Scale {
        self.scale
    }
}

pub fn all() -> Vec<Column<Row>> {
    let own = columns! { r: Row;
        "AllocTRES" in 10 => r.allocated.as_str();
        "JobID" in -12 => r.label.as_str();
        "Nodelist" in 20 => hostlist::fold(&r.step.nodes);
        "NTasks" in 8 => r.step.tasks;
    };
    [own, usage::columns()].concat()
}
