"""Times SQLAlchemy's reflection of every table in public: reflect.py URL bulk|each."""

import json
import sys
import time

import sqlalchemy as sa


def main(url: str, mode: str) -> None:
    engine = sa.create_engine(sa.make_url(url).set(drivername="postgresql+psycopg2"))
    metadata = sa.MetaData()
    started = time.perf_counter()
    with engine.connect() as connection:
        if mode == "bulk":
            metadata.reflect(connection)
        else:
            for name in sa.inspect(connection).get_table_names():
                sa.Table(name, metadata, autoload_with=connection)
    seconds = time.perf_counter() - started
    assert metadata.tables and all(table.primary_key and table.foreign_keys for table in metadata.tables.values())
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
