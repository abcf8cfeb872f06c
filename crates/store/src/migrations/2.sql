-- The first released format.
--
-- A `record` or `body` is the JSON form of a type in slotline-model. Every other column is a copy
-- of something in it that a query needs.

-- The configuration, the accounts and the rest of what is not a job.
CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL);

-- The latest attempt of every job, live or ended.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY,
    array INTEGER,
    task INTEGER,
    ended INTEGER,
    holding INTEGER NOT NULL,
    wake INTEGER,
    tally TEXT,
    count INTEGER NOT NULL,
    class INTEGER,
    since INTEGER NOT NULL,
    ticket INTEGER NOT NULL,
    seconds INTEGER NOT NULL,
    memory INTEGER NOT NULL,
    record TEXT NOT NULL,
    -- A job in the scheduler's queue that is no array has a family and its name here, so that the
    -- queue can be listed from its index alone. One that has none is listed from its record.
    family INTEGER,
    name TEXT
);
CREATE INDEX by_end ON jobs (ended, array);
CREATE INDEX by_task ON jobs (array, task) WHERE array NOT NULL;
CREATE INDEX holders ON jobs (id) WHERE holding;
CREATE INDEX by_wake ON jobs (wake) WHERE wake NOT NULL;
CREATE INDEX queue ON jobs (class, since, ticket, seconds, memory, count, family, name)
    WHERE class NOT NULL;
CREATE INDEX queue_by_time ON jobs (class, seconds) WHERE class NOT NULL;
CREATE INDEX queue_by_memory ON jobs (class, memory) WHERE class NOT NULL;

-- The attempts that a requeue ended.
CREATE TABLE attempts (
    job INTEGER, attempt INTEGER, record TEXT NOT NULL, PRIMARY KEY (job, attempt)
) WITHOUT ROWID;

-- The batch script is step -1.
CREATE TABLE steps (
    job INTEGER, attempt INTEGER, step INTEGER, record TEXT NOT NULL,
    PRIMARY KEY (job, attempt, step)
) WITHOUT ROWID;

-- `job` is to be looked at again when `target`, a job or an array, starts or ends.
CREATE TABLE dependents (target INTEGER, job INTEGER, PRIMARY KEY (target, job)) WITHOUT ROWID;

-- How many live jobs there are under each value of jobs.tally.
CREATE TABLE tallies (tally TEXT PRIMARY KEY, jobs INTEGER NOT NULL) WITHOUT ROWID;

-- Scripts and environments, each once, under an id taken from its hash.
CREATE TABLE blobs (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
