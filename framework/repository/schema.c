/* The tables of the state file. To change them, add a migration at the end.
 *
 * Numbers of instances and executions are never used twice, even after history is dropped. Times
 * are nanoseconds since 1970. Each execution has its own rows in `steps`, copied from the one
 * before it, so one table is both the current state and the history. Only an unfinished instance's
 * newest execution keeps checkpoints. */

#include "base/memory.h"
#include "repository/backend.h"
#include "repository/migration.h"

static const char *const migrations[] = {
    "CREATE TABLE instances (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  file TEXT NOT NULL,\n"
    "  job TEXT NOT NULL,\n"
    "  identity BLOB NOT NULL,\n"
    "  slot INTEGER NOT NULL DEFAULT 0,\n" /* tells apart those that overlap */
    "  params BLOB NOT NULL,\n"
    "  content TEXT NOT NULL,\n"
    "  series TEXT,\n"
    "  created INTEGER NOT NULL,\n"
    "  random_id TEXT NOT NULL,\n"
    "  workdir TEXT NOT NULL,\n"
    "  status TEXT NOT NULL,\n"
    "  last_execution INTEGER NOT NULL DEFAULT 0);\n"
    "CREATE UNIQUE INDEX unfinished_instances ON instances (file, job, identity, slot)\n"
    "  WHERE status NOT IN ('COMPLETED', 'ABANDONED');\n"

    "CREATE TABLE executions (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  instance INTEGER NOT NULL REFERENCES instances,\n"
    "  file TEXT NOT NULL,\n"
    "  job TEXT NOT NULL,\n"
    "  params BLOB NOT NULL,\n"
    "  status TEXT NOT NULL,\n"
    "  killed INTEGER NOT NULL DEFAULT 0,\n"
    "  stop INTEGER NOT NULL DEFAULT 0,\n"
    "  started INTEGER NOT NULL,\n"
    "  ended INTEGER,\n"
    "  message TEXT,\n"
    "  hint TEXT);\n"
    "CREATE INDEX executions_of_instance ON executions (instance);\n"
    "CREATE INDEX executions_of_job ON executions (file, job" SQL_ON_SERVER(
        ", id") ");\n"
                "CREATE INDEX successes_of_job ON executions (file, job" SQL_ON_SERVER(
                    ", id") ")"
                            " WHERE status = 'COMPLETED';\n"

                            "CREATE TABLE steps (\n"
                            "  id INTEGER PRIMARY KEY,\n"
                            "  execution INTEGER NOT NULL REFERENCES executions,\n"
                            "  name TEXT NOT NULL,\n"
                            "  status TEXT NOT NULL,\n"
                            "  read INTEGER NOT NULL,\n"
                            "  filtered INTEGER NOT NULL,\n"
                            "  skipped INTEGER NOT NULL,\n"
                            "  written INTEGER NOT NULL,\n"
                            "  started INTEGER,\n"
                            "  ended INTEGER,\n"
                            "  cpu_time INTEGER NOT NULL DEFAULT 0,\n"
                            "  peak_memory INTEGER NOT NULL DEFAULT 0,\n"
                            "  checkpoint BLOB,\n"
                            "  results BLOB,\n"
                            "  starts INTEGER NOT NULL,\n"
                            "  route TEXT,\n"
                            "  bytes_done INTEGER NOT NULL DEFAULT 0,\n"
                            "  bytes_total INTEGER NOT NULL DEFAULT 0,\n"
                            "  rejects TEXT,\n"
                            /* What the next execution inherits: */
                            "  forgotten INTEGER NOT NULL DEFAULT 0,\n"
                            "  amended INTEGER NOT NULL DEFAULT 0,\n"
                            "  amended_route TEXT,\n"
                            "  UNIQUE (execution, name));\n"

                            /* See partitions.h. `lock` names its byte of the lock file. */
                            "CREATE TABLE partitions (\n"
                            "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
                            "  instance INTEGER NOT NULL REFERENCES instances,\n"
                            "  step TEXT NOT NULL,\n"
                            "  number INTEGER NOT NULL,\n"
                            "  definition INTEGER NOT NULL,\n"
                            "  lock TEXT NOT NULL DEFAULT (lower(hex(randomblob(8)))),\n"
                            "  open INTEGER NOT NULL DEFAULT 0,\n"
                            "  status TEXT NOT NULL DEFAULT 'PENDING',\n"
                            "  token INTEGER NOT NULL DEFAULT 0,\n"
                            "  read INTEGER NOT NULL DEFAULT 0,\n"
                            "  filtered INTEGER NOT NULL DEFAULT 0,\n"
                            "  skipped INTEGER NOT NULL DEFAULT 0,\n"
                            "  written INTEGER NOT NULL DEFAULT 0,\n"
                            "  results BLOB,\n"
                            "  plan BLOB NOT NULL,\n"
                            "  checkpoint BLOB,\n"
                            "  UNIQUE (instance, step, number));\n"

                            /* Instances that run only once. This is not history, and is never
                               purged. */
                            "CREATE TABLE finished (\n"
                            "  file TEXT NOT NULL,\n"
                            "  job TEXT NOT NULL,\n"
                            "  identity BLOB NOT NULL,\n"
                            "  content TEXT NOT NULL,\n"
                            "  execution INTEGER NOT NULL,\n"
                            "  memo BLOB NOT NULL,\n"
                            "  PRIMARY KEY (file, job, identity, content)) WITHOUT ROWID;\n"

                            "CREATE TABLE notes (\n"
                            "  file TEXT NOT NULL,\n"
                            "  job TEXT NOT NULL,\n"
                            "  subject TEXT NOT NULL,\n"
                            "  note BLOB NOT NULL,\n"
                            "  PRIMARY KEY (file, job, subject));\n"

                            /* See schedules.h. One row stands for all of a schedule's past, and is
                               never purged. */
                            "CREATE TABLE schedules (\n"
                            "  file TEXT NOT NULL,\n"
                            "  job TEXT NOT NULL,\n"
                            "  track TEXT NOT NULL,\n"
                            "  rule TEXT NOT NULL,\n"
                            "  timezone TEXT NOT NULL,\n"
                            "  position INTEGER NOT NULL,\n"
                            "  dropped INTEGER NOT NULL DEFAULT 0,\n"
                            "  last_dropped INTEGER NOT NULL DEFAULT 0,\n"
                            "  fired INTEGER NOT NULL DEFAULT 0,\n"
                            "  instance INTEGER NOT NULL DEFAULT 0,\n"
                            "  execution INTEGER NOT NULL DEFAULT 0,\n"
                            "  tried INTEGER NOT NULL DEFAULT 0,\n"
                            "  busy_from INTEGER NOT NULL DEFAULT 0,\n"
                            "  busy_until INTEGER NOT NULL DEFAULT 0,\n"
                            "  PRIMARY KEY (file, job, track)) WITHOUT ROWID;\n"

                            /* See exports.h. The instance is 0 for the last that completed. */
                            "CREATE TABLE exports (\n"
                            "  instance INTEGER NOT NULL,\n"
                            "  file TEXT NOT NULL,\n"
                            "  job TEXT NOT NULL,\n"
                            "  step TEXT NOT NULL,\n"
                            "  scope TEXT NOT NULL,\n"
                            "  receipt BLOB,\n"
                            "  PRIMARY KEY (instance, file, job, step, scope));\n"

                            /* The instance is 0 once the one that set the value has completed. */
                            "CREATE TABLE carried (\n"
                            "  instance INTEGER NOT NULL,\n"
                            "  file TEXT NOT NULL,\n"
                            "  job TEXT NOT NULL,\n"
                            "  step TEXT NOT NULL,\n"
                            "  scope TEXT NOT NULL,\n"
                            "  value TEXT NOT NULL,\n"
                            "  PRIMARY KEY (instance, file, job, step, scope)) WITHOUT ROWID;\n",
};

const database_schema state_schema = {
    .name = "state",
    .application_id = 0x6272756e, /* "brun" */
    .migrations = migrations,
    .count = COUNT_OF(migrations),
};
