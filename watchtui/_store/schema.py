"""The database's format. A released step is never edited: a change is a new step at the end of `MIGRATIONS`.

No statement in this package may need more than SQLite 3.26, which long-lived distributions still ship: no RETURNING.
"""

# "wtui", so that another program's database is never taken for ours.
APPLICATION_ID = 0x77747569

# Step N, a list of statements, takes a database from version N-1 to version N.
MIGRATIONS: list[list[str]] = [
    [
        """CREATE TABLE counters (
            revision INTEGER NOT NULL,  -- grows with every change that a screen could show
            orders   INTEGER NOT NULL,  -- grows with every change that the runner must heed
            removals INTEGER NOT NULL,  -- grows when watches are deleted
            seq      INTEGER NOT NULL   -- the last ending's number
        )""",
        "INSERT INTO counters VALUES (0, 0, 0, 0)",
        """CREATE TABLE watches (
            id         INTEGER PRIMARY KEY AUTOINCREMENT,
            revision   INTEGER NOT NULL,
            state      TEXT NOT NULL,
            name       TEXT NOT NULL,
            target     TEXT NOT NULL,
            origin     TEXT,
            created_at REAL NOT NULL,
            deadline   REAL,
            max_polls  INTEGER,
            every      REAL NOT NULL,
            nudges     INTEGER NOT NULL DEFAULT 0,  -- requests to poll now
            polls      INTEGER NOT NULL,
            error      TEXT,
            sees       TEXT NOT NULL,
            progress   TEXT,
            chip       INTEGER NOT NULL,
            reason     TEXT,
            message    TEXT,
            detail     TEXT,
            cycles     INTEGER,
            late       INTEGER NOT NULL,
            already    INTEGER NOT NULL,
            ended_at   REAL,
            seq        INTEGER UNIQUE,
            unseen     INTEGER NOT NULL,
            memory     TEXT NOT NULL,  -- JSON
            insight    TEXT NOT NULL,  -- JSON
            last       TEXT
        )""",
        "CREATE INDEX watches_by_revision ON watches (revision)",
        "CREATE INDEX watches_active ON watches (id) WHERE state = 'active'",
        "CREATE INDEX watches_unseen ON watches (id) WHERE unseen",
        """CREATE TABLE definitions (
            watch_id     INTEGER PRIMARY KEY REFERENCES watches ON DELETE CASCADE,
            surroundings TEXT NOT NULL,  -- the name of the private file
            folder       TEXT NOT NULL,  -- JSON
            assistant    INTEGER NOT NULL,
            keys         TEXT NOT NULL,  -- JSON
            supplement   TEXT NOT NULL   -- JSON
        )""",
        """CREATE TABLE changes (
            watch_id INTEGER NOT NULL REFERENCES watches ON DELETE CASCADE,
            slot     INTEGER NOT NULL,  -- a ring, so that a watch's history is bounded
            number   INTEGER NOT NULL,
            at       REAL NOT NULL,
            poll     INTEGER NOT NULL,
            stage    INTEGER NOT NULL,
            sees     TEXT NOT NULL,
            error    TEXT,
            reading  TEXT,
            PRIMARY KEY (watch_id, slot)
        )""",
        """CREATE TABLE outbox (
            id           INTEGER PRIMARY KEY AUTOINCREMENT,
            watch_id     INTEGER NOT NULL,  -- no reference: a message outlives its watch
            surroundings TEXT NOT NULL,
            channel      TEXT,              -- null for an action
            status       TEXT NOT NULL,
            attempts     INTEGER NOT NULL,
            created_at   REAL NOT NULL,
            due_at       REAL NOT NULL,
            outcome      TEXT,
            payload      TEXT NOT NULL      -- JSON
        )""",
        "CREATE INDEX outbox_by_watch ON outbox (watch_id)",
        "CREATE INDEX outbox_open ON outbox (id) WHERE status IN ('pending', 'running')",
    ],
    # Groups, jobs, pauses, edits and notes. `Watch` says what each column holds.
    [
        "ALTER TABLE watches ADD COLUMN kind TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE watches ADD COLUMN parent INTEGER",
        "ALTER TABLE watches ADD COLUMN root INTEGER REFERENCES watches ON DELETE CASCADE",
        "ALTER TABLE watches ADD COLUMN tally TEXT",  # JSON
        "ALTER TABLE watches ADD COLUMN skipped INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE watches ADD COLUMN queued INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE watches ADD COLUMN after_id INTEGER",
        "ALTER TABLE watches ADD COLUMN timeout REAL",
        "ALTER TABLE watches ADD COLUMN began_at REAL",
        "ALTER TABLE watches ADD COLUMN baseline_by INTEGER",
        "ALTER TABLE watches ADD COLUMN job_started_at REAL",
        "ALTER TABLE watches ADD COLUMN paused_at REAL",
        "ALTER TABLE watches ADD COLUMN resume_at REAL",
        "ALTER TABLE watches ADD COLUMN version INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE watches ADD COLUMN notes TEXT NOT NULL DEFAULT '[]'",  # JSON
        "ALTER TABLE definitions ADD COLUMN source TEXT",  # JSON
        "CREATE INDEX watches_by_parent ON watches (parent) WHERE parent IS NOT NULL",
        "CREATE INDEX watches_by_root ON watches (root) WHERE root IS NOT NULL",
        "CREATE INDEX watches_by_after ON watches (after_id) WHERE after_id IS NOT NULL",
        "CREATE INDEX watches_by_baseline ON watches (baseline_by) WHERE baseline_by IS NOT NULL",
        "CREATE INDEX watches_by_resume ON watches (resume_at) WHERE resume_at IS NOT NULL",
    ],
    # One phase and one policy, runbooks, and jobs that are followed past their verdict.
    [
        "ALTER TABLE counters RENAME COLUMN orders TO schedule_revision",
        "ALTER TABLE definitions RENAME COLUMN surroundings TO environment",
        "ALTER TABLE definitions RENAME COLUMN supplement TO defaults",
        "ALTER TABLE outbox RENAME COLUMN surroundings TO environment",
        "ALTER TABLE watches RENAME COLUMN insight TO explanation",
        "ALTER TABLE watches RENAME COLUMN nudges TO poll_requests",
        "ALTER TABLE watches RENAME COLUMN baseline_by TO baseline_due",
        # SQLite 3.26 can't drop a column, so these three get new uses. `to_format_3` reads and replaces what they hold.
        "ALTER TABLE watches RENAME COLUMN tally TO policy",  # JSON
        "ALTER TABLE watches RENAME COLUMN queued TO spare",
        "ALTER TABLE watches RENAME COLUMN job_started_at TO due_at",
        *(
            f"ALTER TABLE watches ADD COLUMN {column}"
            for column in (
                "exit_code INTEGER",
                "phase TEXT NOT NULL DEFAULT 'ended'",
                "sleep REAL",
                "kill INTEGER",
                "position INTEGER NOT NULL DEFAULT 0",
                "wave INTEGER NOT NULL DEFAULT 0",
                "role TEXT NOT NULL DEFAULT 'step'",
                "links TEXT",  # JSON
                "step_values TEXT",  # JSON
                "kept INTEGER NOT NULL DEFAULT 0",
                "ran_before INTEGER NOT NULL DEFAULT 0",
                "no_undo TEXT",
                "retry_of INTEGER",
                "rollback_of INTEGER",
                "counts TEXT",  # JSON
                "schedule TEXT",  # JSON
                "unwinding TEXT",  # JSON
                "rollback TEXT",
                # These follow from the others, as `timers.py` says, and let the runner find its work by an index.
                "work TEXT",
                "wake_at REAL",
                # The `schedule_revision` at which its work, or what that must heed, last changed.
                "schedule_revision INTEGER NOT NULL DEFAULT 0",
            )
        ),
        "DROP INDEX watches_by_parent",
        "CREATE INDEX watches_by_parent ON watches (parent, position) WHERE parent IS NOT NULL",
        "CREATE INDEX watches_by_schedule ON watches (schedule_revision)",
        "CREATE INDEX watches_by_work ON watches (work) WHERE work IS NOT NULL",
        "CREATE INDEX watches_by_wake ON watches (wake_at) WHERE wake_at IS NOT NULL",
        "CREATE INDEX watches_by_retry ON watches (retry_of) WHERE retry_of IS NOT NULL",
        "CREATE INDEX watches_by_rollback ON watches (rollback_of) WHERE rollback_of IS NOT NULL",
        "CREATE INDEX watches_asking ON watches (id) WHERE phase = 'asking'",
        "CREATE INDEX watches_outermost ON watches (state) WHERE parent IS NULL",
    ],
    # What one run hands on to the next.
    [
        "ALTER TABLE watches ADD COLUMN earlier_runs TEXT",  # JSON
        # The retry or rollback that has gone on from a watch with jobs. It stays when that one is deleted.
        "ALTER TABLE watches ADD COLUMN continued_by INTEGER",
        """UPDATE watches SET continued_by = (
               SELECT max(id) FROM watches AS later WHERE watches.id IN (later.retry_of, later.rollback_of)
           ) WHERE id IN (SELECT coalesce(retry_of, rollback_of) FROM watches)""",
        """UPDATE watches SET earlier_runs = '{"undo_began":true}', ran_before = 0
           WHERE role = 'undo' AND (ran_before OR (kept AND phase = 'ended'))
           AND root IN (SELECT id FROM watches WHERE rollback_of IS NOT NULL)""",
        """UPDATE watches SET earlier_runs = '{"no_longer_holds":true}'
           WHERE role != 'undo' AND policy IS NOT NULL
           AND root IN (SELECT root FROM watches WHERE earlier_runs IS NOT NULL)""",
    ],
]
# By the format that a step makes, the "module:function" that then rewrites rows. It is given the transaction.
REWRITES = {3: "watchtui._store.upgrades.format_3:to_format_3"}
