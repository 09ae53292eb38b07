-- Times are milliseconds since the Unix epoch, and `day` is the time of 00:00 UTC. Tables that are written every
-- minute are ordered by time first, so that a write touches only their last pages, however many services there are.

CREATE TABLE services (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    endpoint TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    retention_days INTEGER NOT NULL
) STRICT;

-- The change journal. Schedules are in Azure's spelling. A null `change_set` is the first change of the set `id`.
CREATE TABLE schedule_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    change_set INTEGER,
    endpoint TEXT NOT NULL,
    kind TEXT NOT NULL,
    indexer TEXT NOT NULL,
    previous_interval TEXT NOT NULL,
    previous_start TEXT,
    new_interval TEXT NOT NULL,
    new_start TEXT,
    saved_seconds REAL NOT NULL,
    created_at INTEGER NOT NULL,
    is_confirmed INTEGER NOT NULL DEFAULT 0,
    closed_at INTEGER
) STRICT;
CREATE INDEX schedule_changes_by_indexer ON schedule_changes (endpoint, indexer);
CREATE INDEX schedule_changes_by_creation ON schedule_changes (endpoint, created_at);
CREATE INDEX schedule_changes_by_closure ON schedule_changes (closed_at) WHERE closed_at IS NOT NULL;

-- Few rows, each deleted when it is released or has expired.
CREATE TABLE reservations (
    id TEXT PRIMARY KEY,
    endpoint TEXT NOT NULL,
    indexer TEXT,
    priority TEXT NOT NULL,
    seconds REAL NOT NULL,
    created_time INTEGER NOT NULL,
    expires_time INTEGER NOT NULL,
    earliest_start_time INTEGER NOT NULL,
    idempotency_key TEXT,
    request TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- `daily_usage` refers to `id` after the indexer is deleted, so an id is never reused.
CREATE TABLE indexers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    service_id INTEGER NOT NULL,
    name TEXT NOT NULL,
    disabled INTEGER NOT NULL,
    schedule_interval_seconds REAL,
    schedule_start INTEGER,
    target_index TEXT,
    skillset TEXT,
    data_source TEXT,
    changed_at INTEGER,
    first_seen_at INTEGER,
    enabled_at INTEGER,
    deleted_at INTEGER,
    UNIQUE (service_id, name)
) STRICT;

-- The skillset that an indexer had on the days before `until_day`.
CREATE TABLE previous_skillsets (
    indexer_id INTEGER NOT NULL REFERENCES indexers ON DELETE CASCADE,
    until_day INTEGER NOT NULL,
    skillset TEXT,
    PRIMARY KEY (indexer_id, until_day)
) STRICT, WITHOUT ROWID;

-- A log with one row per saved status, compacted to one row per indexer when it grows long. `new_runs` holds the
-- packed runs that the indexer's earlier rows lack; with those, the newest `run_count` are the status's history.
CREATE TABLE statuses (
    indexer_id INTEGER NOT NULL,
    read_at INTEGER NOT NULL,
    usage_start INTEGER,
    usage_end INTEGER,
    usage_seconds REAL,
    healthy INTEGER,
    executing INTEGER NOT NULL,
    failed_item_count INTEGER,
    error_class TEXT,
    last_success INTEGER,
    run_count INTEGER NOT NULL,
    new_runs BLOB NOT NULL
) STRICT;

-- Finished runs. The key makes saving a run idempotent.
CREATE TABLE runs (
    start INTEGER NOT NULL,
    indexer_id INTEGER NOT NULL,
    duration_millis INTEGER NOT NULL,
    outcome INTEGER NOT NULL,
    item_count INTEGER NOT NULL,
    PRIMARY KEY (start, indexer_id)
) STRICT, WITHOUT ROWID;

-- Each indexer's last `usedSeconds` of a day, moved here when `statuses` is compacted.
CREATE TABLE indexer_counters (
    day INTEGER NOT NULL,
    indexer_id INTEGER NOT NULL,
    read_at INTEGER NOT NULL,
    used_seconds REAL NOT NULL,
    PRIMARY KEY (day, indexer_id)
) STRICT, WITHOUT ROWID;

-- The `reading_*` columns are the day's last saved response.
CREATE TABLE service_days (
    day INTEGER NOT NULL,
    service_id INTEGER NOT NULL,
    used_seconds REAL,
    limit_seconds REAL,
    exhausted_at INTEGER,
    is_at_risk INTEGER NOT NULL,
    reading_at INTEGER,
    reading_used_seconds REAL,
    reading_remaining_seconds REAL,
    reading_limit_seconds REAL,
    PRIMARY KEY (day, service_id)
) STRICT, WITHOUT ROWID;

-- The time that was not observed is the rest of each hour, and every hour with no row.
CREATE TABLE service_hours (
    day INTEGER NOT NULL,
    hour INTEGER NOT NULL CHECK (hour BETWEEN 0 AND 23),
    service_id INTEGER NOT NULL,
    used_seconds REAL NOT NULL,
    observed_seconds REAL NOT NULL,
    schedule_projection REAL,
    -- Four little-endian 16-bit integers.
    quarter_seconds BLOB NOT NULL,
    PRIMARY KEY (day, hour, service_id)
) STRICT, WITHOUT ROWID;

-- One row for each day with any data. The last four columns are NULL while they need computing from the tables
-- above. `indexer_usage` is packed, because a year of 3,000 indexers would be a million rows.
CREATE TABLE daily_usage (
    day INTEGER NOT NULL,
    service_id INTEGER NOT NULL,
    counted_until INTEGER,
    observed_hours INTEGER,
    unattributed_seconds REAL,
    indexer_usage BLOB,
    UNIQUE (day, service_id)
) STRICT;

-- The runs and counters of days before `first_open_day` are deleted, so their `daily_usage` is final.
CREATE TABLE retention (first_open_day INTEGER NOT NULL) STRICT;
INSERT INTO retention VALUES (0);
