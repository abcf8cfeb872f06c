//! Slotline's system calls: processes, signals, terminals, cgroups and host detection.
