//! Copying the tasks' output to each sattach. One that falls behind is dropped, so no task waits for it.

use std::cell::RefCell;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use slotline_controller::host::Channel;
use slotline_protocol::supervisor::TaskNews;

/// In pieces of up to a pipeful.
const BACKLOG: usize = 256;
/// How long srun stays for them once its step has ended.
const PARTING: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Attached(RefCell<Vec<Viewer>>);

struct Viewer {
    queue: SyncSender<TaskNews>,
    /// It hangs up when its thread has ended.
    done: Receiver<()>,
}

impl Attached {
    pub(super) fn add(&self, socket: OwnedFd) -> io::Result<()> {
        let mut channel = Channel::client(socket.into())?;
        let ((queue, queued), (running, done)) = (mpsc::sync_channel(BACKLOG), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            // A viewer that has left needs no more.
            let _ = queued.iter().try_for_each(|news: TaskNews| channel.send(&news, &[], None));
            drop(running);
        })?;
        self.0.borrow_mut().push(Viewer { queue, done });
        Ok(())
    }

    pub(super) fn tell(&self, news: impl Fn() -> TaskNews) {
        self.0.borrow_mut().retain(|viewer| viewer.queue.try_send(news()).is_ok());
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.tell(|| TaskNews::Ended);
        let deadline = Instant::now() + PARTING;
        for Viewer { queue, done } in self.0.take() {
            drop(queue);
            // One that is not done by then hears no end, and says so itself.
            let _ = done.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        }
    }
}
