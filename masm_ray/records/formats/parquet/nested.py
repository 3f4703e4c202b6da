"""Columns that hold lists and structures."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def fields_in_lists(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """Each field of the structures in a list, named like `opinions.text`, as one list a row."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if _is_list(column.type):
            yield from (f for f in _fields(name, column.combine_chunks()) if f[0] != name)


def with_leaves(kind: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The same nesting around other types, with no dictionaries."""

    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(with_leaves(field.type, change))

    if pa.types.is_dictionary(kind):
        return change(kind.value_type)
    if pa.types.is_struct(kind):
        return pa.struct(map(changed, kind))
    if pa.types.is_map(kind):
        return pa.map_(changed(kind.key_field), changed(kind.item_field))
    if pa.types.is_large_list(kind):
        return pa.large_list(changed(kind.value_field))
    if _is_list(kind):
        return pa.list_(changed(kind.value_field), getattr(kind, "list_size", -1))
    return change(kind)


def leaf_types(kind: pa.DataType) -> list[pa.DataType]:
    """The type of each column that Parquet stores for it."""
    kind = getattr(kind, "storage_type", kind)
    inner = (leaf_types(kind.field(place).type) for place in range(kind.num_fields))
    return [leaf for leaves in inner for leaf in leaves] or [kind]


def decoded_type(kind: pa.DataType) -> pa.DataType:
    return with_leaves(kind, lambda leaf: leaf)


def decoded_sizes(array: pa.Array, measure: Callable[[pa.Array], pa.Array]) -> np.ndarray:
    """For each row, the sum of what `measure` gives for its values that are in dictionaries."""
    sizes = np.zeros(len(array), np.int64)
    if pa.types.is_dictionary(array.type):
        return _numbers(measure(array))
    if pa.types.is_struct(array.type):
        return sum((decoded_sizes(child, measure) for child in array.flatten()), sizes)
    if pa.types.is_map(array.type):
        array = array.cast(pa.list_(array.type.field(0)))
    if _is_list(array.type):
        return np.diff(_running_total(decoded_sizes(array.flatten(), measure))[_offsets(array)])
    return sizes


def _fields(name: str, array: pa.Array) -> Iterator[tuple[str, pa.Array]]:
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _fields(f"{name}.{field.name}", child)
    elif _is_list(array.type):
        for inner_name, items in _fields(name, array.flatten()):
            offsets = _offsets(array)
            if _is_list(items.type):
                offsets, items = _offsets(items)[offsets], items.flatten()
            offsets, items = _running_total(items.is_valid())[offsets], items.drop_null()
            yield inner_name, pa.ListArray.from_arrays(offsets, items, mask=array.is_null())
    else:
        yield name, array


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and not pa.types.is_map(kind)


def _offsets(lists: pa.Array) -> np.ndarray:
    """Where each list starts in `lists.flatten()`, and where the last one ends."""
    return _running_total(_numbers(pc.list_value_length(lists)))


def _running_total(numbers: np.ndarray | pa.Array) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(np.asarray(numbers, np.int64))))


def _numbers(array: pa.Array) -> np.ndarray:
    return np.asarray(array.fill_null(0), np.int64)
