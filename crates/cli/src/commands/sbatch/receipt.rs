//! The line that gives a new job's id.

pub(super) fn receipt(id: impl std::fmt::Display, cluster: Option<&str>, parsable: bool) -> String {
    match (parsable, cluster) {
        (true, Some(cluster)) => format!("{id};{cluster}"),
        (true, None) => id.to_string(),
        (false, Some(cluster)) => format!("Submitted batch job {id} on cluster {cluster}"),
        (false, None) => format!("Submitted batch job {id}"),
    }
}
