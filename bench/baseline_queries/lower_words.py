"""Baseline queries for jobs/bench/lower_words.lua."""


def duckdb(db, path):
    return db.execute(
        """
        SELECT word, count(*) AS n FROM (
            SELECT unnest(string_split(lower(line), ' ')) AS word
            FROM read_csv(?, columns = {line: 'VARCHAR'}, auto_detect = false, quote = ''))
        GROUP BY word ORDER BY n DESC, word LIMIT 10
        """,
        [path],
    ).fetchall()


def polars(pl, path):
    return (
        pl.scan_csv(path, has_header=False, quote_char=None, schema={"word": pl.String})
        .select(pl.col("word").str.to_lowercase().str.split(" "))
        .explode("word", empty_as_null=False)
        .group_by("word")
        .len("n")
        .sort("n", "word", descending=[True, False])
        .head(10)
        .collect(engine="streaming")
        .rows()
    )
