//! Feeds a job log to Slotline's scheduler on a virtual clock.
