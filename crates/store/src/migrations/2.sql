-- A job in the scheduler's queue that is no array has a family and its name here, so that the
-- queue can be listed from this index alone. One that has none is listed from its record.
ALTER TABLE jobs ADD COLUMN family INTEGER;
ALTER TABLE jobs ADD COLUMN name TEXT;
DROP INDEX queue;
CREATE INDEX queue ON jobs (class, since, ticket, seconds, memory, count, family, name)
    WHERE class NOT NULL;
