"""Showing the node's losses in ``/ready`` and ``/metrics``."""

from collections.abc import Iterable

from ..feature import Feature, Metric


class LossReport(Feature):
    def unready(self) -> str | None:
        return self.node.losses.present()

    def metrics(self) -> Iterable[Metric]:
        losses = self.node.losses
        failed = losses.present() is not None
        yield Metric("saving_failed", "1 while saves fail, and for a minute after a loss.", failed)
        yield Metric("losses_total", "Failures to save, and losses.", losses.counts, "what")
