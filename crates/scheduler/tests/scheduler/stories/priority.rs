//! The figures here are worked out from the formulas in Slurm's Fair Tree and Multifactor
//! Priority documents.

use slotline_model::{Association, Share, Spent, Standing};
use slotline_scheduler::priority::fair_tree;
use slotline_scheduler::priority::usage;

use crate::lab::{Lab, job};

fn standing(lab: &Lab, account: &str, user: Option<&str>) -> Standing {
    let (state, accounts) = (lab.virtual_cluster.state(), &lab.virtual_cluster.cluster.accounts);
    let association =
        user.map_or(accounts.of_account(account), |it| accounts.of_user(it, account, ""));
    let usage = usage::charged(state.cluster, state.holders, state.now);
    fair_tree::standings(accounts, &usage).remove(&association.unwrap().id).unwrap()
}

#[track_caller]
fn assert_near(actual: Option<f64>, expected: f64) {
    assert!((actual.unwrap() / expected - 1.0).abs() < 1e-5, "{actual:?} is not {expected}");
}

#[test]
fn fair_tree_ranks_users_by_the_levels_of_their_accounts_and_then_their_own() {
    // The account, the user, shares and usage; then Level FS and the fair-share factor.
    let table = [
        ("beatles", None, 500, 676.0, 0.909_763, None),
        ("beatles", Some("harrison"), 25, 301.0, 0.561_462, Some(0.2)),
        ("beatles", Some("lennon"), 25, 102.0, 1.656_863, Some(0.6)),
        ("beatles", Some("mccartney"), 25, 37.0, 4.567_568, Some(0.8)),
        ("beatles", Some("starr"), 25, 236.0, 0.716_102, Some(0.4)),
        ("elvis", None, 500, 554.0, 1.110_108, None),
        ("elvis", Some("elvis"), 1, 554.0, 1.0, Some(1.0)),
    ];
    let mut lab = Lab::new("NodeName=n1; PriorityDecayHalfLife=0; PriorityUsageResetPeriod=YEARLY");
    let cluster = &mut lab.virtual_cluster.cluster;
    cluster.accounts.associations.retain(|_, it| it.user.is_none());
    for (account, user, shares, raw, ..) in table {
        let parent = cluster
            .accounts
            .of_account(if user.is_some() { account } else { "root" })
            .map(|it| it.id);
        let (account, user, share) = (account.into(), user.map(String::from), Share::Own(shares));
        let id = cluster.accounts.insert(Association {
            parent,
            account,
            user,
            share,
            ..Default::default()
        });
        cluster.usage.associations.insert(id, Spent { raw, ..Spent::default() });
    }
    for (account, user, _, _, level, fair_share) in table {
        assert_near(standing(&lab, account, user).level, level);
        assert_eq!(standing(&lab, account, user).fair_share, fair_share, "{user:?}");
    }
}

/// With a half-life of an hour, C CPUs from hour a to hour b weigh, at hour t,
/// C × 3600 / ln 2 × (2^(b−t) − 2^(a−t)).
#[test]
fn old_usage_fades_until_a_lighter_but_later_user_ranks_lower() {
    let mut lab = Lab::new("NodeName=n1; PriorityDecayHalfLife=60; PriorityWeightFairshare=900");
    lab.submit(job("heavy").cpus(4).minutes(60));
    lab.run_until(180);
    lab.submit(job("light").by("bob").minutes(120));
    // At hour 4, Ada has 4 × (1/8 − 1/16) = 1/4 and Bob 1 − 1/2 = 1/2. In all she has used 4 times as much.
    lab.run_until(240);
    let [ada, bob, cy] = ["ada", "bob", "cy"].map(|user| standing(&lab, "root", Some(user)));
    assert_near(Some(ada.effective_usage), 1.0 / 3.0);
    assert_near(ada.level, 1.0);
    assert_near(bob.level, 0.5);
    assert_eq!(cy.level, None);
    let state = lab.virtual_cluster.state();
    let total = usage::charged(state.cluster, state.holders, state.now).qoses["normal"].raw;
    assert_near(Some(total), 0.75 * 3600.0 / 2_f64.ln());
    lab.submit_each(["bob", "ada", "cy"].map(|user| job(user).by(user).cpus(4).minutes(1)));
    assert_eq!(lab.planned(), "cy ada bob");
    assert_eq!(["cy", "ada", "bob"].map(|name| lab.outlook(name).priority), [900, 600, 300]);
}

#[test]
fn an_idle_user_of_a_busy_account_ranks_below_all_of_a_quieter_one() {
    let mut lab = Lab::new("NodeName=n1");
    lab.account("busy", "root", "");
    lab.account("quiet", "root", "");
    lab.submit_each([
        job("a").account("busy").cpus(3).minutes(60),
        job("b").account("quiet").minutes(60),
    ]);
    lab.run_until(60);
    // Nine users: root's three tie for first, then quiet's two idle ones, its third, and so on.
    let rank = |account, user| standing(&lab, account, Some(user)).fair_share.unwrap() * 9.0;
    let ranks = [
        rank("root", "cy"),
        rank("quiet", "bob"),
        rank("quiet", "cy"),
        rank("quiet", "ada"),
        rank("busy", "bob"),
        rank("busy", "ada"),
    ];
    assert_eq!(ranks.map(f64::round), [9.0, 6.0, 6.0, 4.0, 3.0, 1.0]);
}

#[test]
fn billing_weights_and_the_usage_factor_scale_the_charge() {
    let mut lab = Lab::new(
        "NodeName=n1 Gres=gpu:2; PriorityDecayHalfLife=0; PriorityUsageResetPeriod=YEARLY
         PartitionName=main Nodes=ALL TRESBillingWeights=CPU=1,Mem=2G,GRES/gpu=10",
    );
    lab.edit_qos("normal", |qos| qos.usage_factor = Some(0.5));
    lab.submit(job("a").cpus(2).memory(2048).gres("gpu:1").minutes(10));
    lab.run_until(10);
    assert_eq!(
        lab.virtual_cluster.cluster.usage.qoses["normal"].raw,
        (2.0 + 4.0 + 10.0) * 600.0 * 0.5
    );
}

#[test]
fn the_factors_add_up_and_age_stops_at_its_maximum() {
    let mut lab = Lab::new(
        "PriorityWeightAge=1000; PriorityMaxAge=100; PriorityWeightJobSize=100; PriorityWeightQOS=10
         NodeName=n[1-2]",
    );
    lab.edit_qos("normal", |qos| qos.priority = 5);
    lab.edit_qos("top", |qos| qos.priority = 10);
    lab.submit_each([job("busy").whole_nodes(2), job("waits").cpus(4).nice(3)]);
    lab.run_until(25);
    assert_eq!(lab.outlook("waits").priority, 250 + 50 + 5 - 3);
    lab.run_until(500);
    assert_eq!(lab.outlook("waits").priority, 1000 + 50 + 5 - 3);
}

#[test]
fn a_tier_outranks_priority_and_ties_go_to_the_earlier_job() {
    let mut lab = Lab::new(
        "NodeName=n1; PartitionName=low Nodes=ALL; PartitionName=high Nodes=ALL PriorityTier=2",
    );
    lab.submit_each([
        job("busy").cpus(4),
        job("first").by("bob"),
        job("second").nice(7),
        job("keen").nice(-9),
    ]);
    lab.submit(job("tier").partition("high").nice(1000));
    assert_eq!((&*lab.planned(), lab.outlook("second").priority), ("tier keen first second", 1));
}
