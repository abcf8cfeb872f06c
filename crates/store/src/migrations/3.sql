-- The jobs that have resources. `terms` is what the scheduler reads of a job, less the columns here,
-- so that alike jobs have the same text. A whole record will also do.
CREATE TABLE allocations (
    job INTEGER PRIMARY KEY,
    needs_supervisor INTEGER NOT NULL,
    started INTEGER NOT NULL,
    priority INTEGER NOT NULL,
    name TEXT NOT NULL,
    script INTEGER,
    cpus TEXT,
    terms TEXT NOT NULL
);
INSERT INTO allocations
    SELECT id, record ->> '$.state' = 'Starting' OR record -> '$.run.custody' NOT NULL,
        coalesce(record ->> '$.run.started', 0), coalesce(record ->> '$.run.priority', 0),
        coalesce(record ->> '$.name', ''), record ->> '$.work.Batch.script', NULL, record
    FROM jobs WHERE holding;

-- `subject` is a job's id or a node's name, and `number` counts its events.
CREATE TABLE events (
    subject, number INTEGER, at INTEGER NOT NULL, by INTEGER, what TEXT NOT NULL,
    PRIMARY KEY (subject, number)
) WITHOUT ROWID;

-- For how long jobs have run, under a digest of what they have in common. The program fills it
-- from the jobs that have ended.
CREATE TABLE run_times (peers INTEGER PRIMARY KEY, learned INTEGER NOT NULL, body TEXT NOT NULL);

-- The values of each task of a sweep.
CREATE TABLE sweeps (array INTEGER, task INTEGER, body TEXT NOT NULL, PRIMARY KEY (array, task))
    WITHOUT ROWID;

-- `successor` was submitted to wait on `job`, or to run it again. Unlike a dependent, it stays.
CREATE TABLE successors (job INTEGER, successor INTEGER, PRIMARY KEY (job, successor)) WITHOUT ROWID;
INSERT INTO successors SELECT target, job FROM dependents;

-- What a dependent waits for: the end of this task, -1 for the end of all, or null for any change.
ALTER TABLE dependents ADD COLUMN task INTEGER;

-- A waiting job is counted in all of its partitions, and not only the first.
UPDATE jobs
    SET tally = json_set(tally, '$[4]',
        (SELECT group_concat(value) FROM json_each(record, '$.ask.partitions')))
    WHERE ended IS NULL AND NOT holding AND json_array_length(record, '$.ask.partitions') > 1;
DELETE FROM tallies;
INSERT INTO tallies SELECT tally, sum(count) FROM jobs WHERE ended IS NULL GROUP BY tally;

-- Usage that had overflowed was written as null, which could not be read back.
UPDATE documents SET body = replace(body, '":null', '":1e30') WHERE name = 'usage';

-- A job's record leaves its row, so that thousands of rows can change at little cost. `long_texts`
-- is the blob that has an array's long texts.
CREATE TABLE records (job INTEGER PRIMARY KEY, record TEXT NOT NULL, long_texts INTEGER);
INSERT INTO records SELECT id, record, NULL FROM jobs;

-- A row has a `standing`, its state and its hold, if it has changed with its family since its record
-- was written. That, `ended`, `eligible` and `since` then outrank the record. Only a live job has a `name`.
ALTER TABLE jobs RENAME TO old_jobs;
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, array INTEGER, task INTEGER, owner INTEGER, name TEXT,
    standing TEXT, ended INTEGER, eligible INTEGER, holding INTEGER, wake INTEGER,
    tally TEXT, count INTEGER, family INTEGER,
    class INTEGER, since INTEGER, ticket INTEGER, seconds INTEGER, memory INTEGER,
    unmet INTEGER, needs_success INTEGER
);
INSERT INTO jobs
    SELECT id, array, task, iif(json_valid(record), coalesce(record ->> '$.owner.uid', 0)),
        iif(ended IS NULL AND json_valid(record), coalesce(record ->> '$.name', '')),
        NULL, ended, NULL, holding, wake, tally, count, NULL, class, since, ticket, seconds, memory,
        NULL, NULL
    FROM old_jobs;
DROP TABLE old_jobs;
CREATE INDEX by_end ON jobs (ended, array);
CREATE INDEX by_task ON jobs (array, task) WHERE array NOT NULL;
CREATE INDEX by_wake ON jobs (wake) WHERE wake NOT NULL;
CREATE INDEX queue ON jobs (class, since, ticket, seconds, memory, count) WHERE class NOT NULL;
CREATE INDEX queue_by_time ON jobs (class, seconds) WHERE class NOT NULL;
CREATE INDEX queue_by_memory ON jobs (class, memory) WHERE class NOT NULL;

-- The targets that have ended as `job` wanted since its record was written. Each has lowered its `unmet`.
CREATE TABLE met_targets (job INTEGER, target INTEGER, PRIMARY KEY (job, target)) WITHOUT ROWID;
