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


def with_leaves(dtype: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The same nesting around other types, with no dictionaries."""

    def changed(field: pa.Field) -> pa.Field:
        return field.with_type(with_leaves(field.type, change))

    if pa.types.is_dictionary(dtype):
        return change(dtype.value_type)
    if pa.types.is_struct(dtype):
        return pa.struct(map(changed, dtype))
    if pa.types.is_map(dtype):
        return pa.map_(changed(dtype.key_field), changed(dtype.item_field))
    if pa.types.is_large_list(dtype):
        return pa.large_list(changed(dtype.value_field))
    if _is_list(dtype):
        return pa.list_(changed(dtype.value_field), getattr(dtype, "list_size", -1))
    return change(dtype)


def leaf_types(dtype: pa.DataType) -> list[pa.DataType]:
    """The type of each column that Parquet stores for it."""
    dtype = getattr(dtype, "storage_type", dtype)
    inner = (leaf_types(dtype.field(index).type) for index in range(dtype.num_fields))
    return [leaf for leaves in inner for leaf in leaves] or [dtype]


def decoded_type(dtype: pa.DataType) -> pa.DataType:
    return with_leaves(dtype, lambda leaf: leaf)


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


def _is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, _LISTS) and not pa.types.is_map(dtype)


def _offsets(lists: pa.Array) -> np.ndarray:
    """Where each list starts in `lists.flatten()`, and where the last one ends."""
    return _running_total(_numbers(pc.list_value_length(lists)))


def _running_total(numbers: np.ndarray | pa.Array) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(np.asarray(numbers, np.int64))))


def _numbers(array: pa.Array) -> np.ndarray:
    return np.asarray(array.fill_null(0), np.int64)
