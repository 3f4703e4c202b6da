"""What all commands have in common."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand, TyperOption

from masm_ray.cli.display import report
from masm_ray.notices import notices_sent_to

_MOST_OF_A_KIND = 20
# Notices are of one kind if they differ only in the name of a file, not in its folder or type.
_FILE_NAME = re.compile(r"(?<=/)[^/]+?(?=\.\w+[ ,:])")


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse two values for an option that takes one, where the last would silently win."""
        options = [p for p in self.params if isinstance(p, TyperOption) and not p.multiple]
        keeping_all = copy(self)
        keeping_all.params = [copy(param) for param in self.params]
        for param in keeping_all.params:
            param.multiple = isinstance(param, TyperOption)
        given = keeping_all.make_parser(ctx).parse_args(list(args))[0]
        for option in options:
            if len(set(given.get(option.name or "", ()))) > 1:
                raise BadParameter("it takes one value, and was given several.", ctx, option)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _notices_shown():
            return super().invoke(ctx)


@contextmanager
def _notices_shown() -> Iterator[None]:
    """Show each notice once, though a file may be read twice. Past 20 of a kind, only count."""
    seen, kinds = set[str](), Counter[str]()

    def show(notice: str) -> None:
        if notice not in seen:
            seen.add(notice)
            kinds[kind := _FILE_NAME.sub("*", notice)] += 1
            if kinds[kind] <= _MOST_OF_A_KIND:
                report(notice)

    try:
        with notices_sent_to(show):
            yield
    finally:
        for kind, count in kinds.items():
            if count > _MOST_OF_A_KIND:
                report(f"And {count - _MOST_OF_A_KIND:,} more times: {kind}")
