--- What `make bench` runs. docs/benchmarking.md says how to add a workload.
---
--- Each of `arguments` is the name of a file in inputs/, a count that is multiplied by the scale,
--- or "OUTPUT" for a directory to save text in. A geometric mean is taken over each group.
--- A `typed` job is fed to the REPL, and finds its one input in $INPUT.
return {
  { name = "wordcount", group = "data", arguments = { "words.txt" } },
  { name = "sales", group = "data", arguments = { "sales.csv" } },
  { name = "manykeys", group = "data", arguments = { 20e6, 5e6 } },
  { name = "join", group = "data", arguments = { "events.csv", "users.csv" } },
  { name = "sessions", group = "data", arguments = { "events.csv" } },
  { name = "sort", group = "data", arguments = { "lines.txt", "OUTPUT" } },
  { name = "pagerank", group = "data", arguments = { "edges.csv" } },
  { name = "kmeans", group = "data", arguments = { "points.csv" } },
  { name = "narrow", group = "data", arguments = { 200e6 } },
  { name = "tinyjobs", group = "latency", arguments = { 200 } },
  {
    name = "wordcount_plain",
    group = "plain",
    baseline_query = "wordcount",
    arguments = { "words.txt" },
  },
  { name = "sales_plain", group = "plain", baseline_query = "sales", arguments = { "sales.csv" } },

  { name = "long_keys", group = "wide", arguments = { "visits.csv" } },
  { name = "composite_keys", group = "wide", arguments = { "sales.csv" } },
  { name = "table_keys", group = "wide", arguments = { "events.csv" } },
  { name = "table_values", group = "wide", arguments = { "sales.csv" } },
  { name = "string_values", group = "wide", arguments = { "sales.csv" } },
  { name = "quoted_csv", group = "wide", arguments = { "orders.csv" } },
  { name = "nested_json", group = "wide", arguments = { "posts.jsonl" } },
  { name = "json_lists", group = "wide", arguments = { "posts.jsonl" } },
  { name = "log_patterns", group = "wide", arguments = { "access.log" } },
  { name = "lower_words", group = "wide", arguments = { "prose.txt" } },
  { name = "outer_join", group = "wide", arguments = { "events.csv", "users.csv" } },
  {
    name = "three_way_join",
    group = "wide",
    arguments = { "events.csv", "users.csv", "regions.csv" },
  },
  { name = "distinct", group = "wide", arguments = { "sales.csv" } },
  { name = "top_by_key", group = "wide", arguments = { "sales.csv" } },
  { name = "uncompiled", group = "wide", arguments = { "orders.csv" } },
  { name = "hot_key", group = "wide", arguments = { "visits.csv" } },
  { name = "list_pairs", group = "wide", arguments = { "sales.csv" } },
  { name = "small_input", group = "wide", arguments = { "expenses.csv" } },
  { name = "typed", group = "wide", typed = true, arguments = { "sales.csv" } },

  { name = "json_lines", group = "formats", arguments = { "posts.jsonl" } },
  {
    name = "gzip_csv",
    group = "formats",
    job = "sales",
    baseline_query = "sales",
    arguments = { "sales.csv.gz" },
  },

  { name = "active_hours", group = "fresh", arguments = { "events.csv" } },
  { name = "daily_visitors", group = "fresh", arguments = { "access.log" } },
  { name = "tag_pairs", group = "fresh", arguments = { "posts.jsonl" } },
  { name = "popular_targets", group = "fresh", arguments = { "edges.csv" } },
  { name = "state_report", group = "fresh", arguments = { "orders.csv" } },
  { name = "above_average", group = "fresh", arguments = { "sales.csv" } },
}
