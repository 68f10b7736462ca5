"""The fixtures that every test may use."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from harness import evidence
from harness.kubernetes import OPERATOR_NAMESPACE, Kubectl, NacosCluster, Namespace, helm
from harness.members import Members
from harness.programs import ROOT
from harness.vocabulary import fresh
from harness.wire import Json

# Set where several people share one cluster: the operator that is installed stays, and runs this build's members.
KEEP_OPERATOR = bool(os.environ.get("KNACOS_TEST_KEEP_OPERATOR"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI skips no test: {report.longrepr}"
    if report.failed:
        for title, read in list(evidence.sources.items()):
            try:
                report.sections.append((title, read()))
            except (AssertionError, OSError) as error:
                report.sections.append((title, f"could not be read: {error}"))
    return report


@pytest.fixture
def start_members(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Callable[..., Members]]:
    """`start_members(3, auth="on")` returns ready members. Takes the arguments of `Members`, and `start=False`."""
    with ExitStack() as stack:

        def create(count: int = 1, *, start: bool = True, **arguments: Any) -> Members:
            members = stack.enter_context(Members(tmp_path_factory.mktemp("members"), count, **arguments))
            return members.start() if start else members

        yield create


@pytest.fixture(scope="session")
def image() -> str:
    """The image of this build, as `repository:tag`, already on the node."""
    assert "KNACOS_TEST_IMAGE" in os.environ, "run cluster tests as: scripts/pytest tests/cluster/..."
    return os.environ["KNACOS_TEST_IMAGE"]


@pytest.fixture(scope="session")
def kubectl(image: str) -> Kubectl:  # `image` keeps the tests off a developer's own cluster.
    return Kubectl()


@pytest.fixture(scope="session")
def operator(kubectl: Kubectl, image: str, tmp_path_factory: pytest.TempPathFactory) -> Namespace:
    """Installs the packaged chart as the release `knacos`, and returns the operator's namespace."""
    namespace = Namespace(OPERATOR_NAMESPACE)
    installed = kubectl.find("namespace", namespace.name) and namespace.items("deployments")
    namespace.create()
    if not (KEEP_OPERATOR and installed):
        repository, tag = image.rsplit(":", 1)
        values = f"image.repository={repository},image.tag={tag}"
        folder = tmp_path_factory.mktemp("chart")
        helm("package", ROOT / "helm/knacos", "--destination", folder)
        [chart] = folder.glob("knacos-*.tgz")
        helm("upgrade", "--install", "knacos", chart, "-n", namespace.name, "--set", values, "--wait")
    return namespace


def _namespaces() -> Iterator[Callable[..., Namespace]]:
    with ExitStack() as stack:

        def create(labels: dict[str, str] | None = None) -> Namespace:
            namespace = Namespace(fresh("test"))
            namespace.create(labels)
            stack.callback(namespace.delete)
            return namespace

        yield create


@pytest.fixture
def new_namespace(kubectl: Kubectl) -> Iterator[Callable[..., Namespace]]:
    """`new_namespace(labels)` makes a namespace that is deleted after the test."""
    yield from _namespaces()


@pytest.fixture(scope="module")
def new_module_namespace(kubectl: Kubectl) -> Iterator[Callable[..., Namespace]]:
    """The same, deleted after the last test of the file."""
    yield from _namespaces()


@pytest.fixture
def namespace(new_namespace: Callable[..., Namespace]) -> Namespace:
    return new_namespace()


@pytest.fixture(scope="session")
def start_cluster(operator: Namespace, image: str) -> Callable[..., NacosCluster]:
    """`start_cluster(namespace, spec)` applies a NacosCluster and, unless `wait=False`, waits until it is Ready."""

    def start(namespace: Namespace, spec: Json | None = None, name: str = "demo", *, wait: bool = True) -> NacosCluster:
        cluster = NacosCluster(namespace, name)
        cluster.apply(({"image": image} if KEEP_OPERATOR else {}) | (spec or {}))
        if wait:
            cluster.wait_ready()
        return cluster

    return start


@pytest.fixture(scope="module")
def cluster(new_module_namespace: Callable[..., Namespace], start_cluster: Callable[..., NacosCluster]) -> NacosCluster:
    """A Ready NacosCluster `demo` with an empty spec, shared by the tests of one file."""
    return start_cluster(new_module_namespace())
