"""Baseline queries for jobs/bench/daily_visitors.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT regexp_extract(line, '[[]([0-9]+/[A-Za-z]+/[0-9]+)', 1) AS day,
               count(DISTINCT split_part(line, ' ', 1))
        FROM read_csv(?, columns = {line: 'VARCHAR'}, auto_detect = false, quote = '')
        WHERE contains(line, '"POST ') GROUP BY day ORDER BY day
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    line = pl.col("line").str
    return (
        pl.scan_csv(path, has_header=False, quote_char=None, schema={"line": pl.String})
        .filter(line.contains('"POST ', literal=True))
        .group_by(day=line.extract(r"\[([0-9]+/[A-Za-z]+/[0-9]+)"))
        .agg(line.extract("^([^ ]+)").n_unique())
        .sort("day")
        .collect(engine="streaming")
        .rows()
    )
