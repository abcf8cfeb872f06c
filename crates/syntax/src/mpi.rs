//! The value of `--mpi` and of `MpiDefault`.

use slotline_model::MpiType;

use crate::Invalid;

/// Slurm has a plugin for each version of PMIx, such as `pmix_v5`. Any of them is the one at hand.
pub fn parse(text: &str) -> Result<MpiType, Invalid> {
    let name = text.to_lowercase();
    let is_versioned = name.strip_prefix("pmix_v").is_some_and(|it| it.parse::<u8>().is_ok());
    match name.trim_start_matches("mpi/") {
        "none" => Ok(MpiType::None),
        "pmi2" => Ok(MpiType::Pmi2),
        other if other == "pmix" || is_versioned => Ok(MpiType::Pmix),
        _ => Err(Invalid::new(text, "none, pmi2 or pmix")),
    }
}
