"""Compares Sinter's CSV and JSON with Python's readers and with DuckDB, on seeded files.

Usage: formats.py SINTER

Python writes each file and the records that it reads there, as Lua. formats.lua then reads the
file at every split size, and saves what DuckDB is to read back.
"""

import csv
import io
import json
import math
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

FILES = 60
LETTERS = ['a', 'b', ' ', ',', ';', '\t', '|', '"', '"', '\n', '\r\n', '\\', '/', '0', 'é', '😀']
TEXTS = ['', '12', '007', 'nan', 'null', ' ', '#', '=1+1']
LINE_ENDS = ['\n', '\r\n', '\r']
rng = random.Random(1)


def to_lua(value):
    """A value as Lua source. `object`, `null` and `nan` are formats.lua's."""
    if value is None:
        return 'null'
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and 2**53 < abs(value) and -(2**63) <= value < 2**64:
        return f'{value}{"ULL" if value >= 2**63 else "LL"}'
    if isinstance(value, (int, float)):
        return float(value).hex().replace('inf', '1e999')
    if isinstance(value, str):
        return '"' + ''.join(f'\\{byte:03}' for byte in value.encode()) + '"'
    if isinstance(value, list):
        return '{' + ','.join(map(to_lua, value)) + '}'
    return 'object{' + ','.join(f'[{to_lua(k)}]={to_lua(v)}' for k, v in value.items()) + '}'


def create_text():
    if rng.random() < 0.1:
        return rng.choice(TEXTS)
    return ''.join(rng.choices(LETTERS, k=rng.randrange(8)))


def create_number():
    any_double = struct.unpack('d', rng.randbytes(8))[0]
    price = round(rng.uniform(-1, 1) * 10 ** rng.randrange(12), rng.randrange(6))
    return rng.choice([any_double if math.isfinite(any_double) else 0.0, price, rng.randrange(999)])


def create_value(depth=0):
    kinds = [create_text, create_number, lambda: rng.choice([None, True, False, rng.randint(-(2**63), 2**64 - 1)])]
    if depth < 3:
        kinds.append(lambda: [create_value(depth + 1) for _ in range(rng.randrange(4))])
        kinds.append(lambda: {create_text(): create_value(depth + 1) for _ in range(rng.randrange(4))})
    return rng.choice(kinds)()


def create_csv_case():
    """Cells are quoted where they must be and at random, so some bare ones hold stray quotes."""
    separator, line_end = rng.choice(',;\t|'), rng.choice(LINE_ENDS)

    def format_cell(string):
        needs_quotes = string.startswith('"') or any(mark in string for mark in separator + '\r\n')
        quoted = needs_quotes or (string and rng.random() < 0.2)
        return '"' + string.replace('"', '""') + '"' if quoted else string

    lines = [separator.join(['a', 'n', 'b'])]
    for _ in range(rng.randrange(1, 9)):
        lines.append(separator.join([format_cell(create_text()), repr(create_number()), format_cell(create_text())]))
    content = line_end.join(lines) + rng.choice(['', line_end])
    rows = csv.DictReader(io.StringIO(content, newline=''), delimiter=separator)
    records = [{k: float(v) if k == 'n' else v for k, v in row.items() if v} for row in rows]
    options = {'separator': separator, 'decimal': '.', 'types': {'a': 'string', 'b': 'string'}}
    return content, options, records


def create_spark_csv_case():
    """Python writes backslash escapes, as Spark does. Each file has a cell that needs them."""
    records = [{'n': float(i), 'a': create_text() + '"x"' * (i == 0) + 'y'} for i in range(rng.randrange(1, 6))]
    stream = io.StringIO(newline='')
    writer = csv.DictWriter(stream, 'na', doublequote=False, escapechar='\\', quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(records)
    return stream.getvalue(), {'separator': ','}, records


def create_one_column_csv_case():
    """Blank lines and null markers are nil, comments are skipped, and numbers are formatted."""
    values = [rng.choice([None, rng.randrange(-(10**7), 10**7) / 4]) for _ in range(rng.randrange(6))]
    values.append(1.5)
    lines = ['n']
    for item in values:
        lines += ['# note'] * (rng.random() < 0.2)
        forms = ['', 'NA', '\\N', '-'] if item is None else [f'{item:+.2f}', f'{item:,.2f}']
        form = rng.choice(forms)
        lines.append(f'"{form}"' if ',' in form else form)
    content = rng.choice(LINE_ENDS).join(lines + [''] * rng.randrange(4))
    return content, {}, [{} if item is None else {'n': item} for item in values]


def create_json_case():
    """One file in three has a character changed, and Sinter must reject it if Python does."""
    records = [create_value() for _ in range(rng.randrange(1, 6))]
    escaped, is_array = rng.random() < 0.5, rng.random() < 0.3
    if is_array:
        content = json.dumps(records, ensure_ascii=escaped, indent=rng.choice([None, 1]))
    else:
        content = rng.choice(LINE_ENDS).join(json.dumps(r, ensure_ascii=escaped) for r in records)
    if rng.random() < 1 / 3:
        index = rng.randrange(len(content))
        content = content[:index] + rng.choice('",:[]{}\\0-e. ') + content[index + 1 :]
    try:
        lines = [content] if is_array else content.replace('\r', '\n').split('\n')
        records = [json.loads(line) for line in lines if line.strip()]
        records = list(records[0]) if is_array else records
        to_lua(records)  # raises on half a surrogate pair
    except ValueError:
        records = False
    return content, {'format': 'array' if is_array else 'lines'}, records


def create_table():
    specials = [math.nan, math.inf, -math.inf, -0.0, 2.0**63, 1.234]
    records = [{'id': i, 'n': float(create_number()), 's': create_text()} for i in range(3000)]
    for record, special in zip(records, specials):
        record['n'] = special
    for record in rng.sample(records[len(specials) :], 300):
        del record[rng.choice('ns')]
    return records


def check_read_back(query, records):
    rows = duckdb.sql(f'select id, n, s from {query} order by id').fetchall()
    expected = [(record['id'], record.get('n'), record.get('s')) for record in records]
    for actual_row, expected_row in zip(rows, expected, strict=True):
        assert repr(actual_row) == repr(expected_row), f'{query} gave {actual_row}, not {expected_row}'


def main(sinter, directory):
    cases = []
    for index in range(FILES):
        create_variant = create_spark_csv_case if index % 2 else create_one_column_csv_case
        for method, make in ('csvFile', create_csv_case), ('csvFile', create_variant), ('jsonFile', create_json_case):
            content, options, records = make()
            path = directory / f'{len(cases)}.{method}'
            size = path.write_bytes(content.encode())
            cases.append(dict(method=method, path=str(path), size=size, options=options, records=records))
    table = create_table()
    (directory / 'plan.lua').write_text('return ' + to_lua({'cases': cases, 'table': table}))
    subprocess.run([sinter, Path(__file__).with_suffix('.lua'), directory], check=True)

    for name in 'commas', 'semicolons', 'tabs':
        check_read_back(f"read_csv('{directory}/{name}/part-*', allow_quoted_nulls=false)", table)
    check_read_back(f"read_json('{directory}/json/part-*')", table)
    texts = duckdb.sql(f"select * from read_csv('{directory}/unnamed/part-*')").fetchall()
    assert texts == [('s' + record['s'],) for record in table if 's' in record]
    print(f'{len(cases)} files agree with Python, and DuckDB reads 5 saves back equal')


with tempfile.TemporaryDirectory() as scratch:
    main(sys.argv[1], Path(scratch))
