"""What `masm classify` says when it has finished."""

from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from masm_ray.bulk import Summary

LABELS_SHOWN = 8
_FILES_SHOWN = 8


def show_summary(summary: "Summary", out: str) -> None:
    if summary.rebuilt_manifest:
        print("The manifest was missing or damaged, and has been rebuilt from the parts.")
    for name in summary.repaired_parts:
        print(f"{name} was missing or damaged, and its records were classified again.")
    if summary.read:
        _show_counts(summary)
    elif summary.files:
        print("No record was classified.")
    elif not summary.newly_lost_parts:
        print("There is no new or changed file.")
    for what, count in {
        "Unchanged files, not classified again": summary.unchanged_files,
        "Files that have moved, and kept their results": summary.moved_files,
        "Records taken over from an unfinished run": summary.resumed,
        "Records whose text has changed, and whose earlier answer is replaced": summary.superseded,
    }.items():
        if count:
            print(f"{what}: {count:,}")
    if summary.repeated_ids:
        some = ", ".join(repr(each[:40]) for each in summary.some_repeated_ids)
        print(f"Records with a repeated id, all kept: {summary.repeated_ids:,}, such as {some}")
    _show_names("Files that repeat another, and are counted once", summary.copies, _FILES_SHOWN)
    _show_by_file("Records that are gone from the input, and pruned", summary.pruned_by_file)
    _show_by_file("Records that are gone from the input, kept until --prune", summary.gone_by_file)
    for version, count in summary.by_other_classifiers.items():
        print(
            f"Records that keep the answers of the earlier classifier {version}, since their text "
            f"was not in the input: {count:,}"
        )
    _show_names("Lost parts of the results, to restore from a backup", summary.lost_parts)
    _show_names("Files that could not be read", list(summary.unreadable.values()))
    if summary.statuses["rejected"]:
        print(f"Rejected records are listed in {summary.rejects}")
    print(f"Results are in {out}")


def _show_names(title: str, names: list[str], most: int | None = None) -> None:
    if names:
        print(f"{title}: {len(names):,}", *names[:most], sep="\n    ")


def _show_by_file(title: str, counts: Counter[str]) -> None:
    if counts:
        print(f"{title}: {counts.total():,}")
    for path, count in counts.most_common(_FILES_SHOWN):
        print(f"{count:>11,}  {path}")
    if rest := counts.most_common()[_FILES_SHOWN:]:
        print(f"{sum(count for _, count in rest):>11,}  in {len(rest):,} other files")


def _show_counts(summary: "Summary") -> None:
    where = "on Ray" if summary.on_ray else "without Ray"
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary.statuses.most_common())
    print(
        f"Read {summary.read:,} records in {summary.seconds:.1f} s {where}: {statuses}. "
        f"The teacher answered {summary.by_teacher:,}."
    )
    for label, count in summary.labels.most_common(LABELS_SHOWN):
        print(f"{count:>11,}  {label}")
    if rest := summary.labels.most_common()[LABELS_SHOWN:]:
        print(f"{sum(count for _, count in rest):>11,}  in other classes")
    for reason, count in summary.reasons.most_common(LABELS_SHOWN):
        print(f"{count:>11,}  rejected: {reason}")
