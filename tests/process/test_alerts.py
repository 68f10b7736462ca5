"""The alert rules and the dashboard, as files. tests/cluster/test_monitoring.py runs them on a live cluster."""

import json
import re

import yaml

from harness import ROOT, run
from harness.monitoring import ALERTS, DASHBOARD, MANUAL

CASES = ROOT / "tests/fixtures/alerts_test.yaml"
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]


def test_the_rules_pass_promtool():
    run("promtool", "check", "rules", "--lint-fatal", ALERTS)
    run("promtool", "test", "rules", CASES)


def test_every_alert_is_tested_firing_and_not_firing():
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    tested = {(check["alertname"], bool(check["exp_alerts"])) for check in checks}
    assert tested == {(rule["alert"], fires) for rule in RULES for fires in (True, False)}


def test_every_alert_points_at_its_entry_in_the_runbook():
    assert set(re.findall(r"^### (Knacos\w+)$", MANUAL.read_text(), re.MULTILINE)) == {rule["alert"] for rule in RULES}
    for rule in RULES:
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{rule['alert'].lower()}"


def test_the_dashboards_panels_have_their_own_ids_and_places():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    assert len({panel["id"] for panel in panels}) == len(panels)
    boxes = [panel["gridPos"] for panel in panels]
    cells = [(box["x"] + x, box["y"] + y) for box in boxes for x in range(box["w"]) for y in range(box["h"])]
    assert len(set(cells)) == len(cells)
    assert max(x for x, _ in cells) < 24
