import { Document, visit } from "yaml";
import type { Alert } from "../alert.ts";
import { GENERATED_NOTICE } from "../rules.ts";

/** An alert's comment with one sentence per line, each preceded by `prefix`. */
export function formatComment({ comment }: Alert, prefix: string): string {
  return comment.replaceAll(". ", ".\n").replaceAll(/^/gm, prefix);
}

/** Renders YAML 1.1, which Prometheus, Helm and Grafana read, with the comment of each of `alerts` above its rule. */
export function renderYaml(content: unknown, alerts: Alert[] = []): string {
  const document = new Document(content, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Map(_, rule) {
      const name = rule.get("alert") ?? rule.get("uid");
      const alert = alerts.find((candidate) => candidate.name === name);
      if (alert) rule.commentBefore = formatComment(alert, " ");
    },
  });
  return `# ${GENERATED_NOTICE}\n${document.toString({ lineWidth: 0, directives: false })}`;
}
