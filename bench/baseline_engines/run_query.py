"""Usage: run_query.py ENGINE QUERY WORKERS ARGUMENT...

Runs the function ENGINE of baseline_queries/QUERY.py once to warm up and then several times, and
prints the times and the rows that it returns. The function receives a new DuckDB connection or the
Polars module, and then the arguments. An optional function `reset` undoes a run, untimed.
"""

import os
import runpy
import sys
import time
from contextlib import nullcontext
from pathlib import Path


def open_duckdb(workers):
    import duckdb

    return duckdb.connect(config={"threads": workers, "autoinstall_known_extensions": False})


def open_polars(workers):
    os.environ["POLARS_MAX_THREADS"] = workers
    import polars

    return nullcontext(polars)


def main(engine_name, name, workers, *arguments):
    query = runpy.run_path(str(Path(__file__).parent.parent / "baseline_queries" / f"{name}.py"))
    open_engine = {"duckdb": open_duckdb, "polars": open_polars}[engine_name]

    def time_query():
        if "reset" in query:
            query["reset"](*arguments)
        with open_engine(workers) as engine:
            start = time.perf_counter()
            rows = query[engine_name](engine, *arguments)
            return time.perf_counter() - start, rows

    _, answer = time_query()
    times = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < 15):
        times.append(time_query()[0])
    for seconds in times:
        print(f"seconds: {seconds}")
    for row in answer:
        print(*row)


main(*sys.argv[1:])
