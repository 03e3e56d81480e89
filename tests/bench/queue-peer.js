// Does a queue job with BullMQ or Graphile Worker, using their batching options:
//   node queue-peer.js TOOL-JOB INPUT
// It prints how many keys are queued or were handled. The server is at BENCH_PORT on this machine.
const fs = require("node:fs");

const BATCH = 5000;
const [job, input] = process.argv.slice(2);
const port = Number(process.env.BENCH_PORT);
const connection = { host: "127.0.0.1", port };
const connectionString = `postgres://bench@127.0.0.1:${port}/postgres`;

const lines = () => fs.readFileSync(input, "utf8").trimEnd().split("\n");

// Each batch has a key only once, with its last notification.
function* batches() {
  const all = lines();
  for (let at = 0; at < all.length; at += BATCH) {
    const records = all.slice(at, at + BATCH).map((line) => JSON.parse(line));
    yield [...new Map(records.map((record) => [record.key, record])).values()];
  }
}

async function withUtilities(action) {
  const utilities = await require("graphile-worker").makeWorkerUtils({ connectionString });
  const result = await action(utilities);
  await utilities.release();
  return result;
}

const countJobs = (utilities) =>
  utilities.withPgClient(async (client) => {
    const { rows } = await client.query("SELECT count(*) FROM graphile_worker.jobs");
    return Number(rows[0].count);
  });

const jobs = {
  "bullmq-setup": async () => 0,

  // A job id keeps a key's first payload, which is less work than keeping the last.
  "bullmq-intake": async () => {
    const queue = new (require("bullmq").Queue)("bench", { connection });
    for (const batch of batches())
      await queue.addBulk(batch.map((data) => ({ name: "n", data, opts: { jobId: data.key } })));
    const count = await queue.getWaitingCount();
    await queue.close();
    return count;
  },

  "bullmq-drain": async () => {
    const total = lines().length;
    const worker = new (require("bullmq").Worker)("bench", async () => {}, {
      connection,
      concurrency: 500,
      removeOnComplete: { count: 0 },
    });
    let count = 0;
    await new Promise((done) => worker.on("completed", () => ++count === total && done()));
    await worker.close();
    return count;
  },

  "graphile-setup": () => withUtilities((utilities) => utilities.migrate().then(() => 0)),

  "graphile-intake": () =>
    withUtilities(async (utilities) => {
      for (const batch of batches())
        await utilities.addJobs(
          batch.map((payload) => ({ identifier: "n", payload, jobKey: payload.key })),
        );
      await utilities.withPgClient((client) => client.query("ANALYZE graphile_worker._private_jobs"));
      return countJobs(utilities);
    }),

  "graphile-drain": async () => {
    const { runOnce, Logger } = require("graphile-worker");
    let count = 0;
    await runOnce({
      connectionString,
      taskList: { n: () => void count++ },
      logger: new Logger(() => () => {}),
      preset: {
        worker: {
          concurrentJobs: 24,
          maxPoolSize: 25,
          localQueue: { size: 500 },
          completeJobBatchDelay: 0,
          failJobBatchDelay: 0,
        },
      },
    });
    return count;
  },
};

jobs[job]().then((count) => console.log(String(count)));
