"""Tables with the columns, keys and character sets that releases of Nacos have, and rows as Nacos writes them."""

import json

from harness import Config, md5
from harness.mysql import Database

# bcrypt, with the variant and the cost that Nacos uses, of "password-of-ann".
HASH_OF_ANN = "$2a$10$VlpSgA.IF9JiSNNS8/sbheSUvo9wpACEXdw16yYT5R.yOr7av8.e2"
TWIN = "nacos_namespace_migrate"


def nacos_tables(release: str) -> list[str]:
    """2.0 has no data keys. 2.2 has them with no default. 2.5, whose tables 3.x shares, has the gray table in place of
    the beta and tag tables. `upgraded` has all three."""
    gray, old_gray = release in ("2.5", "upgraded"), release != "2.5"
    data_key = {"2.0": [], "2.2": ["encrypted_data_key TEXT NOT NULL"]}.get(
        release, ["encrypted_data_key VARCHAR(1024) NOT NULL DEFAULT ''"]
    )
    serial, name = "BIGINT AUTO_INCREMENT PRIMARY KEY", "data_id, group_id, tenant_id"
    names = ["data_id VARCHAR(255) NOT NULL", "group_id VARCHAR(128) NOT NULL", "tenant_id VARCHAR(128) DEFAULT ''"]

    def texts(**widths: int) -> list[str]:
        return [f"{column} VARCHAR({width})" for column, width in widths.items()]

    def version(digits: int = 0) -> list[str]:
        times = [f"gmt_{event} DATETIME({digits}) NOT NULL DEFAULT NOW({digits})" for event in ("create", "modified")]
        return [*names, "content LONGTEXT NOT NULL", "src_user TEXT", *texts(md5=32, src_ip=50, app_name=128), *times]

    described = [*texts(c_desc=256, c_use=64, effect=64, type=64), "c_schema TEXT"]
    released = ["publish_type VARCHAR(50) DEFAULT 'formal'", *texts(gray_name=50), "ext_info LONGTEXT"] if gray else []
    exact = {
        "config_info": [f"id {serial}", *version(), *described, *data_key, f"UNIQUE ({name})"],
        "his_config_info": [
            f"nid {serial}",
            "id BIGINT NOT NULL",
            *version(),
            "op_type CHAR(10)",
            *data_key,
            *released,
        ],
        "config_tags_relation": [
            *(f"nid {serial}", "id BIGINT NOT NULL", *names, *texts(tag_name=128, tag_type=64)),
            "UNIQUE (id, tag_name, tag_type)",
        ],
        "tenant_info": [
            *(f"id {serial}", *texts(kp=128, tenant_id=128, tenant_name=128, tenant_desc=256, create_source=32)),
            *("gmt_create BIGINT NOT NULL", "gmt_modified BIGINT NOT NULL", "UNIQUE (kp, tenant_id)"),
        ],
    }
    caseless = {
        "users": [*texts(username=50, password=500), "enabled BOOLEAN NOT NULL", "PRIMARY KEY (username)"],
        "roles": [*texts(username=50, role=50), "UNIQUE (username, role)"],
        "permissions": [*texts(role=50, resource=128, action=8), "UNIQUE (role, resource, action)"],
    }
    if old_gray:
        exact["config_info_beta"] = [f"id {serial}", *version(), *texts(beta_ips=1024), *data_key, f"UNIQUE ({name})"]
        exact["config_info_tag"] = [f"id {serial}", *version(), *texts(tag_id=128), f"UNIQUE ({name}, tag_id)"]
    if gray:
        rule = [*texts(gray_name=128), "gray_rule TEXT NOT NULL"]
        caseless["config_info_gray"] = [f"id {serial}", *version(3), *rule, *data_key, f"UNIQUE ({name}, gray_name)"]
    return [
        f"CREATE TABLE {table} ({', '.join(columns)}) COLLATE {collation}"
        for tables, collation in ((exact, "utf8mb3_bin"), (caseless, "utf8mb3_general_ci"))
        for table, columns in tables.items()
    ]


def add_row(database: Database, table: str, config: Config, content: str, **more: object) -> None:
    if database.sql(f"SHOW COLUMNS FROM {table} LIKE 'encrypted_data_key'"):
        more["encrypted_data_key"] = ""
    key = {"data_id": config.data_id, "group_id": config.group, "tenant_id": config.tenant}
    database.insert(table, **key, content=content, md5=md5(content), **more)


def gray_rule(kind: str, expression: str) -> dict[str, object]:
    return {"type": kind, "version": "1.0.0", "expr": expression, "priority": 2**31 - (1 if kind == "beta" else 2)}


def add_gray_rows(database: Database, config: Config, *, old_tables: bool) -> None:
    """The content `beta` for 10.0.0.1, and `tagged` for the tag blue."""
    if old_tables:
        add_row(database, "config_info_beta", config, "beta", beta_ips="10.0.0.9,10.0.0.1")
        add_row(database, "config_info_tag", config, "tagged", tag_id="blue")
        return
    for content, name, rule in (
        ("beta", "beta", gray_rule("beta", "10.0.0.9,10.0.0.1")),
        ("tagged", "tag_blue", gray_rule("tag", "blue")),
    ):
        add_row(database, "config_info_gray", config, content, gray_name=name, gray_rule=json.dumps(rule))
