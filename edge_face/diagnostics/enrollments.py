"""The check of who is enrolled: weak, mixed and duplicate enrollments, and expired consent."""

from collections import Counter

from ..paths import resolve_gallery_path
from ..settings import Settings
from .result import CheckResult, Level


def check_enrollments(settings: Settings) -> list[CheckResult]:
    from ..enrollment.audit import audit_gallery
    from ..gallery.store import Gallery
    from ..vision.model_file import DEFAULT_EMBEDDER, read_model

    if not (path := resolve_gallery_path(settings.gallery)).exists():
        return []
    with Gallery(path) as gallery:
        audit = audit_gallery(gallery, read_model(settings.model or DEFAULT_EMBEDDER, "embedder"))
    results, listed_counts = [], Counter(finding.kind for finding in audit.findings)
    last_findings = {finding.kind: finding for finding in audit.findings}
    for finding in audit.findings:
        level: Level = "error" if finding.is_error else "warning"
        fields = {"kind": finding.kind, "command": finding.command}
        results.append(CheckResult(level, f"{finding.message} Run: {finding.command}", fields))
        unlisted_count = audit.counts[finding.kind] - listed_counts[finding.kind]
        if unlisted_count and finding is last_findings[finding.kind]:
            detail = f"{unlisted_count} more of the kind {finding.kind} are not listed."
            results.append(CheckResult(level, detail, {"kind": finding.kind}))
    return results or [CheckResult("ok", "none is weak, mixed, duplicated or expired")]
