"""Recording people's decisions beside the results, in a history to which one can only add."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from masm_ray.errors import MasmError
from masm_ray.records import Origin
from masm_ray.results.history import MODEL_PREFIX, History, is_by_model
from masm_ray.results.identity import RECORD_NAME
from masm_ray.results.log import STORED_EVENT_SCHEMA, Addition, LogFiles
from masm_ray.results.rules import Audit, RuleChange, Threshold
from masm_ray.storage import Location

if TYPE_CHECKING:
    from masm_ray.classifier.examples import Example

_LONGEST_NAME = 200


class Decision(NamedTuple):
    """No `labels` means none of the classes. The `text` is kept for later fits to learn from."""

    record: str
    id: str
    labels: tuple[str, ...]
    text: str | None


class ClashError(MasmError):
    """Someone else has decided otherwise. `clashes` are their rows of `History.current`."""

    def __init__(self, message: str, clashes: pa.Table | None = None) -> None:
        super().__init__(message)
        self.clashes = clashes


class DecisionLog:
    """The decisions on the results in a folder. Threads may share one, and it caches what it read.

    >>> log = DecisionLog(Location.of("results"))
    >>> log.decide([Decision("r8c1f0e52a7b3d964", "C-17", ("rent",), text)], by="clerk-1")
    """

    def __init__(self, results: Location) -> None:
        self._files = LogFiles(results / "_decisions")

    def read(self) -> History:
        return self._files.read()

    def decide(self, decisions: Iterable[Decision], by: str, overrule: bool = False) -> int:
        """Record all of them or none, and count those that were not there already.

        `by` is a person's name, or `model:NAME`. A model's decision on a record that a person has
        decided is dropped. A person's that contradicts another person's needs `overrule`.
        """
        by, given = checked_name(by), {decision.record: decision for decision in decisions}
        by_model = by.startswith(MODEL_PREFIX)
        if not all(map(re.compile(RECORD_NAME).fullmatch, given)):
            raise MasmError("A record's name must be an r and 16 hexadecimal digits.")

        def addition_to(history: History) -> Addition | None:
            new, clashing, current = dict(given), [], history.of(list(given))
            for place, old in enumerate(current.to_pylist()):
                labels = history.rules.class_names(new[old["record"]].labels)
                is_same = set(old["labels"]) == set(labels)
                if old["decided_by"].startswith(MODEL_PREFIX):
                    if by_model and is_same and old["decided_by"] == by:
                        del new[old["record"]]
                elif by_model or is_same:
                    del new[old["record"]]
                elif old["decided_by"] != by and not overrule:
                    clashing.append(place)
            if clashing:
                raise _clash(current.take(clashing))
            return _events(history, [decision._asdict() for decision in new.values()], by)

        return _count(self._files.add(addition_to))

    def withdraw(self, records: Sequence[str], by: str, number: int | None = None) -> int:
        """Take back the decision that counts for each. Any before it then counts again.

        With its `number`, no other decision is taken back, so a request can safely be repeated.
        """
        by = checked_name(by)

        def addition_to(history: History) -> Addition | None:
            standing = history.of(list(records)).select(["record", "id", "number"])
            standing = standing if number is None else standing.filter(pc.field("number") == number)
            withdrawals = standing.rename_columns({"number": "withdraws"})
            return _events(history, withdrawals.to_pylist(), by)

        return _count(self._files.add(addition_to))

    def erase(self, records: pa.Array | pa.ChunkedArray) -> None:
        """Remove all that the history holds of these records, their text included."""
        if len(records):
            self._files.add(lambda _: Addition(erase=pc.field("record").isin(records)))

    def rename_class(self, old: str, new: str | None, by: str) -> None:
        """A merge, if `new` is a class already, and with None the class is retired.

        With its own name, a former class comes back.
        """
        self._change("rename", [old, new], checked_name(by))

    def add_audit(self, audit: Audit) -> None:
        self._change("audit", audit, None)

    def follow(self, threshold: Threshold | None, by: str | None = None) -> None:
        """Have the status `ok` follow this threshold, or the classifier's own again."""
        self._change("threshold", threshold, by and checked_name(by))

    def texts_of(self, records: Sequence[str]) -> dict[str, str]:
        """The texts that were kept with decisions on these records, even withdrawn ones."""
        if not records:
            return {}
        history, texts = self._files.texts()
        kept = pa.table({"record": history.events["record"], "text": texts}).drop_null()
        found = kept.filter(pc.field("record").isin(records))
        return dict(zip(*found.to_pydict().values(), strict=True))

    def examples(self, audited: bool = False) -> list[Example]:
        """The decisions that a fit may learn from, or those on audit samples, which it may not.

        One for none of the classes has no labels.
        """
        from masm_ray.classifier.examples import Example

        history, texts = self._files.texts()
        current = history.current
        sampled = {record for audit in history.rules.audits for record in audit.records}
        texts = texts.take(np.searchsorted(history.events["number"], current["number"]))
        columns = current["record"], texts, current["labels"], is_by_model(current["decided_by"])
        return [
            Example(text, tuple(labels), Origin.MODEL if by_model else Origin.PERSON)
            for record, text, labels, by_model in zip(
                *(c.to_pylist() for c in columns), strict=True
            )
            if text and (record in sampled) == audited
        ]

    def _change(self, kind: Any, details: object, by: str | None) -> None:
        def addition_to(history: History) -> Addition:
            change = RuleChange(history.head + 1, by, _now().isoformat(), kind, details)
            return Addition(changes=[change])

        self._files.add(addition_to)


def checked_name(by: str) -> str:
    """`model` and `invented` stand for no person, as in the `labelled_by` of examples."""
    name = " ".join(by.split())
    if not (name and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise MasmError(f"Give the name of who decides, in at most {_LONGEST_NAME} characters.")
    return name if Origin.of(name) is Origin.PERSON else f"{MODEL_PREFIX}unnamed"


def _events(history: History, rows: list[dict[str, Any]], by: str) -> Addition | None:
    first = history.events["number"][-1].as_py() + 1 if len(history.events) else 1
    shared = {"entry": history.head + 1, "decided_by": by, "decided_at": _now()}
    numbered = [row | shared | {"number": number} for number, row in enumerate(rows, first)]
    return Addition(pa.Table.from_pylist(numbered, STORED_EVENT_SCHEMA)) if rows else None


def _count(addition: Addition | None) -> int:
    return len(addition.events) if addition else 0


def _clash(clashes: pa.Table) -> ClashError:
    [first] = clashes[:1].to_pylist()
    return ClashError(
        f"Others have decided {len(clashes):,} of these records differently, such as "
        f"{first['id']}, which {first['decided_by']} gave '{'; '.join(first['labels']) or '-'}'. "
        "Nothing was recorded: leave those out, or overrule them with --overrule.",
        clashes,
    )


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
