import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTemporaryDirectory, runProgram } from "./process.ts";
import { getPromtoolPath } from "./rules/promtool.ts";

export interface Prometheus extends AsyncDisposable {
  readonly url: string;
}

/** Starts Prometheus 3 on loopback, with the samples in `history`, which is OpenMetrics text. */
export async function startPrometheus(history: string): Promise<Prometheus> {
  const directory = createTemporaryDirectory();
  const resolvePath = (name: string): string => join(directory.path, name);
  writeFileSync(resolvePath("history"), history);
  writeFileSync(resolvePath("prometheus.yml"), "{}");
  // The text is parsed once for each block, so the blocks are long.
  const backfill = ["tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics"];
  await runProgram(getPromtoolPath(3), ...backfill, resolvePath("history"), resolvePath("data"));

  const options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"];
  const child = spawn(join(dirname(getPromtoolPath(3)), "prometheus"), options, { cwd: directory.path });
  const exited = once(child, "exit");
  let log = "";
  const port = await new Promise<string>((resolve, reject) => {
    child.stderr.on("data", (chunk: Buffer) => {
      log += chunk.toString();
      const [, listeningPort] = /Listening on.*127\.0\.0\.1:(\d+)/.exec(log) ?? [];
      if (listeningPort && log.includes("Server is ready")) resolve(listeningPort);
    });
    exited.then(() => reject(new Error(`Prometheus exited:\n${log}`)), reject);
  });
  return {
    url: `http://127.0.0.1:${port}`,
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await exited;
      directory.remove();
    },
  };
}

/** The number of samples that Prometheus loads for a query. `parameters` with a `step` make it a range query. */
export async function countLoadedSamples({ url }: Prometheus, parameters: Record<string, string>): Promise<number> {
  const body = new URLSearchParams({ ...parameters, stats: "all" });
  const response = await fetch(`${url}/api/v1/${parameters.step ? "query_range" : "query"}`, { method: "POST", body });
  const result = JSON.parse(await response.text());
  assert.equal(result.status, "success", `${parameters.query}: ${result.error}`);
  return result.data.stats.samples.totalQueryableSamples;
}
