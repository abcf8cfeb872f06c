//! The reports that there are.

use super::conditions::Conditions;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReportKind {
    Utilization,
    AccountByUser,
    AccountByQos,
    UserByAccount,
    UserByKey,
    KeyByUser,
    Top,
}

impl ReportKind {
    /// Its title, and the columns between the cluster's name and the amounts.
    pub fn heading(self, conditions: &Conditions) -> (String, &'static str) {
        let (axes, names) = match self {
            Self::Top => return (format!("Top {} Users", conditions.top), "Login,Proper,Account"),
            Self::Utilization => ("", ""),
            Self::AccountByUser => ("/Account/User", "Account,Login,Proper"),
            Self::AccountByQos => ("/Account/QOS", "Account,QOS"),
            Self::UserByAccount => ("/User/Account", "Login,Proper,Account"),
            Self::UserByKey => ("/User/WCKey", "Login,Proper,WCKey"),
            Self::KeyByUser => ("/WCKey/User", "WCKey,Login,Proper"),
        };
        (format!("Cluster{axes} Utilization"), names)
    }
}
