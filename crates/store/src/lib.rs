//! Slotline's state in SQLite: schema, migrations and queries.
