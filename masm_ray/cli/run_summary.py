"""What `masm classify` says when it has finished."""

from collections import Counter

from masm_ray.bulk import Summary
from masm_ray.results.schema import STATUS_MEANINGS

_LINES_SHOWN = 8


def show_summary(summary: Summary, out: str) -> None:
    if summary.rebuilt_manifest:
        print("The results' index (_manifests/) was missing or damaged, and has been rebuilt.")
    for name in summary.repaired_parts:
        print(f"{name} was missing or damaged, and its records were classified again.")
    if summary.read:
        _show_counts(summary)
    elif summary.files:
        print("No record was classified.")
    elif not summary.newly_lost_parts:
        print("There is no new or changed file.")
    if summary.replaced_classifier:
        print(
            f"Classifier {summary.classifier_version} answers from now on. To go back to "
            f"{summary.replaced_classifier}, give --restore."
        )
    for what, count in {
        "Unchanged files, not classified again": summary.unchanged_files,
        "Files that have moved, and kept their results": summary.moved_files,
        "Records that an interrupted run had already classified": summary.resumed,
        "Records whose text has changed, and whose earlier answer is replaced": summary.superseded,
        "Records read again that keep the answer they were filed with": summary.kept_answers,
    }.items():
        if count:
            print(f"{what}: {count:,}")
    if summary.repeated_ids:
        some = ", ".join(repr(each[:40]) for each in summary.some_repeated_ids)
        print(f"Records with a repeated id, all kept: {summary.repeated_ids:,}, such as {some}")
    _show_names("Files skipped as copies of another", summary.copies, _LINES_SHOWN)
    _show_by_file("Records that have left the input, deleted by --prune", summary.pruned_by_file)
    _show_by_file("Records that have left the input, kept until --prune", summary.gone_by_file)
    others = summary.by_other_classifiers.copy()
    if filed := sum(others.pop(version, 0) for version in summary.kept_classifiers):
        print(f"Records that keep an earlier classifier's answers until --reclassify: {filed:,}")
    for version, count in others.items():
        print(
            f"Records that keep the answers of the earlier classifier {version}, since they "
            f"were not in this run's input: {count:,}"
        )
    _show_names("Result files that are lost, to restore from a backup", summary.lost_parts)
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
        _show_largest(counts, "files")


def _show_largest(counts: Counter[str], kind: str) -> None:
    ranked = counts.most_common()
    for name, count in ranked[:_LINES_SHOWN]:
        print(f"{count:>11,}  {name}")
    if rest := ranked[_LINES_SHOWN:]:
        print(f"{sum(count for _, count in rest):>11,}  in {len(rest):,} other {kind}")


def _show_counts(summary: Summary) -> None:
    where = "on Ray" if summary.on_ray else "without Ray"
    print(f"Read {summary.read:,} records in {summary.seconds:.1f} s {where}. By status:")
    for status, count in summary.statuses.most_common():
        print(f"{count:>11,}  {status} ({STATUS_MEANINGS[status]})")
    each = ", counting every label of a record" if summary.multi_label else ""
    for level, counts in enumerate(summary.labels_by_level, 1):
        print(f"By level {level} of the hierarchy{each}:")
        _show_largest(counts, "groups")
    print(f"By class{each}:")
    _show_largest(summary.labels, "classes")
    for reason, count in summary.reasons.most_common(_LINES_SHOWN):
        print(f"{count:>11,}  rejected: {reason}")
    if summary.unknown_parents:
        print(
            "Records marked unknown because their parent is not one of the classifier's: "
            f"{summary.unknown_parents:,}"
        )
    print(f"The slower, more accurate model (the teacher) answered {summary.by_teacher:,}.")
