"""Baseline queries for jobs/bench/typed.lua: three queries, each of which reads the file."""

SALES = """read_csv(?, header = true, auto_detect = false, columns = {
    store: 'VARCHAR', sku: 'VARCHAR', amount: 'DOUBLE', date: 'VARCHAR'})"""


def duckdb(db, path):
    large = f"FROM {SALES} WHERE amount > 450"
    queries = [
        f"SELECT count(*) FROM {SALES}",
        f"SELECT avg(amount) {large}",
        f"SELECT store, sum(amount) AS total {large} GROUP BY store ORDER BY total DESC LIMIT 1",
    ]
    return [db.execute(query, [path]).fetchone() for query in queries]


def polars(pl, path):
    sales, amount = pl.scan_csv(path), pl.col("amount")
    large = sales.filter(amount > 450)
    queries = [
        sales.select(pl.len()),
        large.select(amount.mean()),
        large.group_by("store").agg(amount.sum()).top_k(1, by="amount"),
    ]
    return [query.collect(engine="streaming").row(0) for query in queries]
