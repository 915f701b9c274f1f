"""The file suffixes that select a table's format. Any other file is read as CSV."""

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
JSON = (".jsonl", ".ndjson", ".json")
TABLES = (".csv", ".tsv", *WORKBOOKS, *PARQUET, *JSON)
GRAPHS = (".graphml", ".gexf")  # Each holds a table of nodes and one of edges.
