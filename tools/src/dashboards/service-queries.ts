// The queries of the service that the dashboard's variables select.

import { buildCellLink, CLUSTER_MATCHER, SERVICE_MATCHER } from "./layout.ts";
import { Queries } from "./queries.ts";

export const queries = new Queries(CLUSTER_MATCHER, SERVICE_MATCHER);
export const { metrics } = queries;

export const INDEXER_KEY = { label: "indexer", name: "Indexer", link: buildCellLink("indexer") };
