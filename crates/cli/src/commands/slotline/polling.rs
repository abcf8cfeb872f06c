//! The pace of a command that looks again and again.

use std::time::{Duration, Instant};

const FIRST: Duration = Duration::from_millis(20);
const LONGEST: Duration = Duration::from_secs(1);
/// Where a look is costly it rests this many times as long as that took.
const REST: u32 = 5;

pub(super) struct Pace {
    pause: Duration,
    woke: Instant,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { pause: FIRST, woke: Instant::now() }
    }

    /// Briefly after a change, and for longer each time that there was none.
    pub(super) fn rest(&mut self, changed: bool) {
        self.pause = if changed { FIRST * 5 } else { (self.pause * 3 / 2).min(LONGEST) };
        std::thread::sleep(self.pause.max(self.woke.elapsed() * REST));
        self.woke = Instant::now();
    }
}
