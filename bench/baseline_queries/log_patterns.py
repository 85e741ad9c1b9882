"""Baseline queries for jobs/bench/log_patterns.lua."""

REQUEST = r'^[^ ]+ [^ ]+ [^ ]+ \[[^\]]+\] "[A-Z]+ ([^ ]+) [^"]*" ([0-9]+) ([0-9]+)'


def duckdb(db, path):
    return db.execute(
        """
        SELECT regexp_extract(request.path, '^/([^/]+)', 1) AS section, count(*),
               sum(request.size::INTEGER)
        FROM (SELECT regexp_extract(line, $2, ['path', 'status', 'size']) AS request
              FROM read_csv($1, columns = {line: 'VARCHAR'}, auto_detect = false, quote = ''))
        WHERE try_cast(request.status AS INTEGER) >= 400 GROUP BY section ORDER BY section
        """,
        [path, REQUEST],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path, has_header=False, quote_char=None, schema={"line": pl.String})
        .select(pl.col("line").str.extract_groups(REQUEST).struct.unnest())
        .filter(pl.col("2").cast(pl.Int32) >= 400)
        .group_by(section=pl.col("1").str.extract("^/([^/]+)"))
        .agg(pl.len(), pl.col("3").cast(pl.Int64).sum())
        .sort("section")
        .collect(engine="streaming")
        .rows()
    )
