"""Has Apache Superset list catdb's tables and chart models.predictions.

    micromamba create -p ./superset -c conda-forge superset psycopg2 'marshmallow<4' 'setuptools<81' 'flask-limiter<3.13'
    catdb demo &
    ./superset/bin/python tests/clients/superset_check.py 'THE URL THAT CATDB PRINTS'

Superset runs in this process, on settings of its own in a temporary folder, and is driven through its REST API.
"""

import importlib
import json
import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def set_up(home: Path, password: str) -> None:
    config = home / "superset_config.py"
    config.write_text(f"SECRET_KEY = {secrets.token_hex()!r}\nWTF_CSRF_ENABLED = False\nTALISMAN_ENABLED = False\n")
    os.environ.update(FLASK_APP="superset", SUPERSET_HOME=str(home), SUPERSET_CONFIG_PATH=str(config))
    admin = ["--username", "admin", "--password", password, "--firstname", "a", "--lastname", "a", "--email", "a@example.com"]
    for command in ["db", "upgrade"], ["fab", "create-admin", *admin], ["init"]:
        subprocess.run([str(Path(sys.executable).with_name("superset")), *command], check=True)


class Superset:
    def __init__(self, password: str) -> None:
        self.client = importlib.import_module("superset.app").create_app().test_client()
        token = self.call("security/login", {"username": "admin", "password": password, "provider": "db"})["access_token"]
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"

    def call(self, path: str, body: Json | None = None) -> Json:
        response = self.client.open(f"/api/v1/{path}", method="GET" if body is None else "POST", json=body)
        if response.status_code >= 300:
            raise SystemExit(f"{path}: {response.status_code} {response.text}")
        answer: Json = response.json
        return answer


def expect(what: str, holds: bool, seen: object) -> None:
    print(f"{'ok' if holds else 'FAIL'} {what}: {seen}")
    if not holds:
        raise SystemExit(1)


def list_tables(superset: Superset, database: int) -> None:
    schemas = superset.call(f"database/{database}/schemas/")["result"]
    expect("schemas", {"public", "models"} <= set(schemas) and not any(s.startswith("catdb_") for s in schemas), schemas)
    for schema in sorted(set(schemas) - {"public", "information_schema"}):
        tables = [t["value"] for t in superset.call(f"database/{database}/tables/?q=(schema_name:'{schema}')")["result"]]
        described = {t: len(superset.call(f"database/{database}/table/{t}/{schema}/")["columns"]) for t in tables}
        expect(f"tables of {schema}, and their columns", bool(described) and all(described.values()), described)


def chart_predictions(superset: Superset, database: int) -> None:
    dataset = superset.call("dataset/", {"database": database, "schema": "models", "table_name": "predictions"})["id"]
    metric = {"expressionType": "SIMPLE", "aggregate": "AVG", "column": {"column_name": "probability"}, "label": "mean"}
    query = {"columns": ["category"], "metrics": [metric], "orderby": [[metric, False]], "row_limit": 1000}
    chart = superset.call("chart/", {
        "slice_name": "Predictions", "viz_type": "echarts_timeseries_bar", "datasource_id": dataset, "datasource_type": "table",
        "params": json.dumps({"x_axis": "category", "metrics": [metric]}),
        "query_context": json.dumps({"datasource": {"id": dataset, "type": "table"}, "queries": [query]}),
    })["id"]
    bars = superset.call(f"chart/{chart}/data/")["result"][0]["data"]
    expect("mean probability by category", len(bars) > 1 and all(0 < bar["mean"] < 1 for bar in bars), bars)


def main(url: str) -> None:
    password = secrets.token_hex()
    with tempfile.TemporaryDirectory() as home:
        set_up(Path(home), password)
        superset = Superset(password)
        database = superset.call("database/", {"database_name": "catdb", "sqlalchemy_uri": url})["id"]
        list_tables(superset, database)
        chart_predictions(superset, database)


if __name__ == "__main__":
    main(sys.argv[1])
