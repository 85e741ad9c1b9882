"""Baseline queries for jobs/bench/wordcount.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT count(*), sum(n * n) FROM (
            SELECT count(*) AS n FROM (
                SELECT unnest(string_split(line, ' ')) AS word
                FROM read_csv(?, columns = {line: 'VARCHAR'}, auto_detect = false, quote = ''))
            GROUP BY word)
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path, has_header=False, quote_char=None, schema={"word": pl.String})
        .select(pl.col("word").str.split(" "))
        .explode("word", empty_as_null=False)
        .group_by("word")
        .len("n")
        .select(pl.len(), pl.col("n").cast(pl.Int64).pow(2).sum())
        .collect(engine="streaming")
        .rows()
    )
