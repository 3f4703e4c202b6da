"""The catalogue has Chinese for each message that the page can show, and for no other."""

import re
from string import Formatter

import pytest

from masm_ray.results.schema import (
    HIERARCHY_SCHEMA,
    MULTI_LABEL_SCHEMA,
    RESULT_SCHEMA,
    STATUS_MEANINGS,
)
from masm_ray.translation import HEADINGS, translated
from masm_ray.translation.catalogue import CATALOGUE
from masm_ray.translation.template import Template
from tests.translation.source_strings import is_prose, strings

ENTRIES = CATALOGUE["messages"] | CATALOGUE["assembled"] | CATALOGUE["libraries"]


@pytest.fixture(scope="module")
def places():
    return {shape: place for place, shape in strings()}


def shape_of(template):
    return "".join(text + "{}" * bool(name) for text, name, _, _ in Formatter().parse(template))


def is_part_of(shape, template):
    return re.search(".*".join(map(re.escape, shape.split("{}"))), shape_of(template))


def test_every_message_has_a_translation(places):
    whole = {*map(shape_of, CATALOGUE["messages"]), *CATALOGUE["connectives"]}
    missing = [
        f"{place}: {shape}"
        for shape, place in places.items()
        if is_prose(shape) and shape not in whole
        if not any(is_part_of(shape, template) for template in CATALOGUE["assembled"])
    ]
    advice = "Add to masm_ray/translation/zh.toml, or leave out in source_strings.py:"
    assert not missing, "\n".join([advice, *missing])


def test_no_translation_is_stale(places):
    stale = [template for template in CATALOGUE["messages"] if shape_of(template) not in places]
    stale += [connective for connective in CATALOGUE["connectives"] if connective not in places]
    prose = list(filter(is_prose, places))
    for template in CATALOGUE["assembled"]:
        found = " ".join(shape for shape in prose if is_part_of(shape, template))
        # The code may put in a single word, such as "read" in "Cannot read".
        words = set(re.findall(r"\w+", shape_of(template))) - set(re.findall(r"\w+", found))
        if not found or words - set(places):
            stale.append(template)
    assert not stale, "\n".join(["Delete from masm_ray/translation/zh.toml:", *stale])


def test_each_message_gets_its_own_translation_with_every_value():
    for english, chinese in ENTRIES.items():
        kinds = Template(english).kinds
        assert set(kinds) == set(Template(chinese).kinds), english
        given, expected = {}, {}
        for number, (name, kind) in enumerate(kinds.items()):
            given[name], expected[name] = {
                "": (f"x{number} y", f"x{number} y"),
                "number": (f"1,20{number}", f"1,20{number}"),
                "message": ("the text is empty", "文本为空"),
                "list": ("'a, b', 'c' and more", "“a, b”、“c”等"),
            }[kind]
        if english.startswith("The language model at {url} "):
            given["url"] = expected["url"] = "http://127.0.0.1/v1"
        message = shape_of(english).format(*given.values())
        assert translated(message, "zh") == chinese.format_map(expected), english


def test_every_result_column_and_status_has_chinese_of_its_own():
    columns = {*RESULT_SCHEMA.names, *MULTI_LABEL_SCHEMA.names, *HIERARCHY_SCHEMA.names}
    assert columns <= set(HEADINGS)
    assert len(set(HEADINGS.values())) == len(HEADINGS)
    assert set(STATUS_MEANINGS) <= set(CATALOGUE["words"])
