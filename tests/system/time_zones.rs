//! What goes by the wall clock does so alike for every command, whatever its own `TZ`.

use crate::harness::in_lab;
use crate::lab::{self, Lab};

/// Summer time from 29 March to 25 October 2099.
const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

/// When four jobs that each fill an occurrence are to start. Only scontrol and squeue are in the zone.
fn starts(lab: &Lab, zone: &str, start: &str, flag: &str) -> String {
    lab.sh(&format!(
        "TZ={zone} scontrol create reservation ReservationName=r Users=root Nodes=n1 \
            StartTime={start} Duration=60 Flags={flag} >/dev/null
         TZ=AAA11 scontrol update ReservationName=r Comment=elsewhere >/dev/null
         for _ in 1 2 3 4; do sbatch -Q -c4 -t 60 --reservation=r --wrap true >/dev/null; done
         TZ={zone} SLURM_TIME_FORMAT=%a_%H:%M squeue -h --start -o %S | xargs
         scancel --me; scontrol delete ReservationName=r"
    ))
}

#[test]
fn a_reservation_repeats_by_the_wall_clock_of_whoever_made_it() {
    in_lab(|lab| {
        for (zone, start, flag, expected) in [
            (BERLIN, "2099-03-27T08:00", "DAILY", "Fri_08:00 Sat_08:00 Sun_08:00 Mon_08:00"),
            (BERLIN, "2099-03-27T02:30", "DAILY", "Fri_02:30 Sat_02:30 Sun_03:30 Mon_02:30"),
            (BERLIN, "2099-10-14T08:00", "WEEKLY", "Wed_08:00 Wed_08:00 Wed_08:00 Wed_08:00"),
            (BERLIN, "2099-10-25T00:00", "HOURLY", "Sun_00:00 Sun_01:00 Sun_02:00 Sun_02:00"),
            ("JST-9", "2099-03-26T08:00", "WEEKDAY", "Thu_08:00 Fri_08:00 Mon_08:00 Tue_08:00"),
            ("PST8", "2099-03-28T20:00", "WEEKEND", "Sat_20:00 Sun_20:00 Sat_20:00 Sun_20:00"),
        ] {
            assert_eq!(starts(lab, zone, start, flag), expected, "{flag} from {start}");
        }
    });
}

#[test]
fn usage_is_forgotten_at_one_midnight_and_at_each_reconfigure_with_now() {
    in_lab(|lab| {
        let configure = |period| {
            let policy = "AccountingStorageEnforce=associations\nPriorityDecayHalfLife=0";
            lab.configure(&format!(
                "{}{policy}\nPriorityUsageResetPeriod={period}",
                lab::DEFAULT_CONF
            ));
        };
        // A zone in which it is now so many seconds after midnight.
        let zone = |seconds: i64| {
            let east = (seconds - slotline_runtime::host::now().0).rem_euclid(86_400);
            format!("TZ=AAA-{}:{}:{}", east / 3600, east / 60 % 60, east % 60)
        };
        let usage = |zone: &str| lab.sh(&format!("{zone} sshare -nP -o rawusage | head -1"));
        configure("DAILY");
        lab.sh(&format!("{} srun sleep 2", zone(43_200)));
        let used = usage("");
        assert!(used != "0" && usage(&zone(0)) == used);
        lab.sh(&format!("{} scontrol reconfigure", zone(0)));
        assert_eq!(usage(""), used);
        lab.sh(&format!("{} scontrol reconfigure", zone(86_390)));
        crate::harness::until("midnight", || usage("") == "0");
        configure("now");
        lab.sh("scontrol reconfigure; srun sleep 2");
        assert_ne!(usage(""), "0");
        lab.sh("scontrol reconfigure; scontrol show config | grep 'ResetPeriod *= NOW'");
        assert_eq!(usage(""), "0");
    });
}
