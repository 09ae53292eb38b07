// Writes generated files, and detects drift between the committed copies and their source.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

export const REPOSITORY_ROOT = resolve(import.meta.dirname, "../..");
export const CHART_DIRECTORY = join(REPOSITORY_ROOT, "deploy/helm/azure-search-exporter");

export type GeneratedFile = [path: string, content: string];

export function writeFiles(files: GeneratedFile[]): void {
  for (const [path, content] of files) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    console.log(path);
  }
}

/** Sets exit code 1 if a file differs from what `npm run <script>` would write. */
export function checkDrift(files: GeneratedFile[], script: string): void {
  const outdatedFiles = files.filter(([path, content]) => !existsSync(path) || readFileSync(path, "utf8") !== content);
  for (const [path] of outdatedFiles)
    console.error(`${path} differs from its source. Run \`npm run ${script}\` in tools/.`);
  process.exitCode = outdatedFiles.length > 0 ? 1 : 0;
}
