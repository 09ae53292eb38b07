"""Reads a search service with Microsoft's client, and prints the parsed values as JSON.

Usage: read_simulator.py ENDPOINT KEY API_VERSION INDEXER
"""

import json
import sys

from azure.core.credentials import AzureKeyCredential
from azure.search.documents.indexes import SearchIndexClient, SearchIndexerClient


def read_service(endpoint: str, key: str, version: str, name: str) -> dict[str, object]:
    """Uses the client's typed attributes, so that a misnamed field fails."""
    credential = AzureKeyCredential(key)
    statistics = SearchIndexClient(endpoint, credential, api_version=version).get_service_statistics()
    client = SearchIndexerClient(endpoint, credential, api_version=version)
    indexers = list(client.get_indexers(select=["name", "schedule"], page_size=3))
    status = client.get_indexer_status(name)
    runtime = statistics.indexers_runtime
    last = status.last_result
    if runtime is None or status.runtime is None:
        sys.exit(f"{version} reports no runtime")
    if last is None or last.start_time is None or last.end_time is None:
        sys.exit(f"{name} has no finished run")
    return {
        "used": runtime.used_seconds,
        "remaining": runtime.remaining_seconds,
        "limit": statistics.limits.max_cumulative_indexer_runtime_seconds,
        "window_hours": (runtime.ending_time - runtime.beginning_time).total_seconds() / 3600,
        "indexer_count": statistics.counters.indexer_counter.usage,
        "intervals": {
            indexer.name: indexer.schedule.interval.total_seconds() for indexer in indexers if indexer.schedule
        },
        "indexer_used": status.runtime.used_seconds,
        "last_status": last.status,
        "last_seconds": (last.end_time - last.start_time).total_seconds(),
        "history": len(status.execution_history),
    }


if __name__ == "__main__":
    json.dump(read_service(*sys.argv[1:]), sys.stdout)
