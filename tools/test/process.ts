import { execFile } from "node:child_process";
import { mkdtempDisposableSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Returns the standard output of `program`. On failure, the error message includes both output streams. */
export function runProgram(program: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, (error, stdout) => {
      if (error) reject(new Error(error.message + stdout));
      else resolve(stdout);
    });
  });
}

export function createTemporaryDirectory(): ReturnType<typeof mkdtempDisposableSync> {
  return mkdtempDisposableSync(join(tmpdir(), "azure-search-tools-"));
}
