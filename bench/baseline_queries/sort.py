"""Baseline queries for jobs/bench/sort.lua."""

import os
import shutil


def reset(_, directory):
    shutil.rmtree(directory, ignore_errors=True)
    os.mkdir(directory)


def sync(path):
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def duckdb(db, path, directory):
    output = f"{directory}/part-00000"
    db.execute(
        """
        COPY (FROM read_csv($path, columns = {line: 'VARCHAR'}, auto_detect = false, quote = '')
              ORDER BY line[:10])
        TO $output (FORMAT csv, HEADER false, QUOTE '')
        """,
        {"path": path, "output": output},
    )
    sync(output)
    return []


def polars(pl, path, directory):
    output = f"{directory}/part-00000"
    (
        pl.scan_csv(path, has_header=False, quote_char=None, schema={"line": pl.String})
        .sort(pl.col("line").str.head(10))
        .sink_csv(output, include_header=False, quote_style="never")
    )
    sync(output)
    return []
