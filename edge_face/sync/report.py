"""The result of a synchronization."""

from dataclasses import dataclass, field

from ..gallery.merge import MergeReport
from ..gallery.records import Person


@dataclass
class SyncReport(MergeReport):
    """The inherited fields describe what changed in this device's gallery."""

    sent_sample_count: int = 0
    """Samples and corrections that the server lacked."""
    sent_visit_count: int = 0
    joined: list[str] = field(default_factory=list)
    """The names of people who had been enrolled separately on two devices."""
    namesakes: list[list[Person]] = field(default_factory=list)
    """Different people who share a name."""
    damaged_samples: list[str] = field(default_factory=list)
    """A description of each sample that was not copied because its crop is damaged."""
    is_server_reset: bool = False
    """Whether the server was emptied, restored or replaced since the last synchronization."""
