"""Runs live_test.cc with a service account's token and only the rights that it needs."""

import json

from harness import program, run


def test_the_kubernetes_library_against_the_api_server(namespace, tmp_path):
    namespace("create", "role", "tester", "--verb=*", "--resource=configmaps,leases,events.events.k8s.io")
    namespace("create", "rolebinding", "tester", "--role=tester", f"--serviceaccount={namespace.name}:default")
    (tmp_path / "token").write_text(namespace("create", "token", "default"))
    config = json.loads(namespace("config", "view", "--raw", "--minify", "-o", "json"))
    config["users"][0]["user"] = {"tokenFile": "token"}
    config["contexts"][0]["context"]["namespace"] = namespace.name
    (tmp_path / "config").write_text(json.dumps(config))
    assert "[  PASSED  ]" in run("env", f"KUBECONFIG={tmp_path / 'config'}", program("kube_live_test"))
