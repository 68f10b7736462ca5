"""Prometheus's text format, parsed."""

from prometheus_client.parser import text_string_to_metric_families

from harness.http import Http


class Metrics:
    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    @classmethod
    def scrape(cls, address: str) -> "Metrics":
        return cls(Http(address, context="").ok("GET", "/metrics"))

    @property
    def names(self) -> set[str]:
        return {sample.name for sample in self.samples}

    def value(self, name: str, /, **labels: str) -> float:
        """The sum of the series of that name that have these labels: 0 if there are none."""
        return sum(s.value for s in self.samples if s.name == name and labels.items() <= s.labels.items())

    def __getitem__(self, name: str) -> float:
        """Like `value`, but the metric must exist."""
        assert name in self.names, f"no metric {name} among {sorted(self.names)}"
        return self.value(name)
