//! Fair Tree: if account A has used less of its share than its sibling B, every user below A
//! ranks above every user below B.

use std::collections::BTreeMap;

use slotline_model::{Accounts, AssocId, Association, Share, Standing, Usage};

pub fn standings(accounts: &Accounts, usage: &Usage) -> BTreeMap<AssocId, Standing> {
    let mut tree = Tree::new(accounts, usage);
    let roots = tree.children(None);
    tree.total = roots.iter().map(|root| tree.used(root)).sum();
    for root in roots {
        let standing =
            Standing { effective_usage: 1.0, normalised_usage: 1.0, ..Standing::default() };
        tree.standings.insert(root.id, standing);
        tree.rank_below(&[root]);
    }
    // An account that defers to its parent took no part: its children stood in its place.
    for (_, association) in accounts.tree() {
        let parent = association.parent.and_then(|id| tree.standings.get(&id)).cloned();
        tree.standings.entry(association.id).or_insert(parent.unwrap_or_default());
    }
    tree.standings
}

struct Tree<'a> {
    usage: &'a Usage,
    children: BTreeMap<Option<AssocId>, Vec<&'a Association>>,
    standings: BTreeMap<AssocId, Standing>,
    total: f64,
    users: usize,
    /// How many users have their rank.
    ranked: usize,
    /// The rank that the next user shares, if there is a tie.
    tied: Option<usize>,
}

impl<'a> Tree<'a> {
    fn new(accounts: &'a Accounts, usage: &'a Usage) -> Self {
        let mut children = BTreeMap::<_, Vec<_>>::new();
        let defers = |it: &Association| {
            it.share == Share::Parent && it.user.is_none() && it.parent.is_some()
        };
        for association in accounts.associations.values().filter(|it| !defers(it)) {
            let parent = accounts.lineage(association.id).skip(1).find(|it| !defers(it));
            children.entry(parent.map(|it| it.id)).or_default().push(association);
        }
        let users = accounts.associations.values().filter(|it| it.user.is_some()).count();
        Self {
            usage,
            children,
            standings: BTreeMap::new(),
            total: 0.0,
            users,
            ranked: 0,
            tied: None,
        }
    }

    fn children(&self, parent: Option<AssocId>) -> Vec<&'a Association> {
        self.children.get(&parent).cloned().unwrap_or_default()
    }

    fn used(&self, association: &Association) -> f64 {
        self.usage.associations.get(&association.id).map_or(0.0, |spent| spent.raw)
    }

    /// Ranks the users below some accounts that tie, whose children compete as siblings.
    fn rank_below(&mut self, parents: &[&'a Association]) {
        let mut siblings: Vec<_> = parents.iter().flat_map(|parent| self.measure(parent)).collect();
        siblings.sort_by(|(left, _), (right, _)| right.total_cmp(left));
        for equals in siblings.chunk_by(|(left, _), (right, _)| left == right) {
            let (users, accounts): (Vec<_>, Vec<_>) =
                equals.iter().map(|&(_, it)| it).partition(|it| it.user.is_some());
            let before = self.ranked;
            users.into_iter().for_each(|user| self.rank(user));
            // A user who ties with an account shares the rank of that account's best user.
            if !accounts.is_empty() {
                self.rank_below(&accounts);
            }
            if self.ranked > before {
                self.tied = None;
            }
        }
    }

    fn rank(&mut self, user: &Association) {
        let rank = *self.tied.get_or_insert(self.users - self.ranked);
        self.ranked += 1;
        self.standings.entry(user.id).or_default().fair_share =
            Some(rank as f64 / self.users as f64);
    }

    /// Works out the standing of each of an account's children, and returns them with their levels.
    fn measure(&mut self, parent: &Association) -> Vec<(f64, &'a Association)> {
        let own = |it: &Association| match it.share {
            Share::Own(shares) => Some(f64::from(shares)),
            Share::Parent => None,
        };
        let part = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let children = self.children(Some(parent.id));
        let all_shares = children.iter().filter_map(|it| own(it)).sum();
        let all_usage = children.iter().map(|it| self.used(it)).sum();
        let inherited = self.standings.get(&parent.id).map_or(0.0, |it| it.shares);
        let measure = |child: &'a Association| {
            let shares = own(child).map(|shares| part(shares, all_shares));
            let effective_usage = part(self.used(child), all_usage);
            let level = match shares {
                Some(0.0) => Some(0.0),
                _ => shares.filter(|_| effective_usage > 0.0).map(|it| it / effective_usage),
            };
            let (shares, normalised_usage) =
                (shares.unwrap_or(inherited), part(self.used(child), self.total));
            let standing =
                Standing { shares, normalised_usage, effective_usage, level, fair_share: None };
            self.standings.insert(child.id, standing);
            (level.unwrap_or(f64::INFINITY), child)
        };
        children.into_iter().map(measure).collect()
    }
}
