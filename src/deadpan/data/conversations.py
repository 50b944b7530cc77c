"""Builds each row's context from the earlier rows of its conversation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from deadpan.data.ordering import OrderError, sort_within_groups
from deadpan.data.tables.cells import format_cell, split_turns
from deadpan.data.tables.nested import get_text, get_value
from deadpan.data.tables.table import Cells, RowLocation, Table
from deadpan.errors import DeadpanError

MAX_CONTEXT_TURNS = 10


def build_contexts[T](
    turns: Sequence[T], conversation_ids: Sequence[Any], order_values: Sequence[Any] | None = None
) -> list[list[T]]:
    """Return the turns that precede each row in its conversation, oldest first.

    Args:
        turns: One turn for each row, of any type. A turn that is None or blank is omitted from every context.
        conversation_ids: Each row's conversation. Conversations may be interleaved. A blank ID gives no context.
        order_values: Each row's position or time. Ties, and all rows if this is None, keep their input order.

    Returns:
        One list for each row, with at most `MAX_CONTEXT_TURNS` turns.

    Raises:
        OrderError: A row of a conversation has an order value that is missing, invalid or ambiguous.
    """
    indices_by_id: dict[str, list[int]] = defaultdict(list)
    for index, cell in enumerate(conversation_ids):
        conversation_id = format_cell(cell).strip()
        if conversation_id:
            indices_by_id[conversation_id].append(index)
    conversations = [indices for indices in indices_by_id.values() if len(indices) > 1]
    if order_values is not None:
        conversations = sort_within_groups(conversations, order_values)

    contexts: list[list[T]] = [[] for _ in turns]
    for indices in conversations:
        history: list[T] = []
        for index in indices:
            contexts[index] = history[-MAX_CONTEXT_TURNS:]
            if format_cell(turns[index]).strip():
                history.append(turns[index])
    return contexts


def iter_rows_with_context(
    table: Table, column_by_role: Mapping[str, str]
) -> Iterator[tuple[RowLocation, Cells, list[Any]]]:
    """Yield each row with its uncleaned earlier turns: those in its context cell, then those of its conversation.

    Args:
        table: The table to read. With a conversation column, all of its texts are held in memory.
        column_by_role: The columns for the roles "text", "context", "conversation", "order" and "speaker", if any.
    """
    contexts = read_conversations(table, column_by_role) if "conversation" in column_by_role else None
    for index, (location, cells) in enumerate(table.iter_rows()):
        turns = split_turns(get_value(cells, column_by_role["context"])) if "context" in column_by_role else []
        yield location, cells, turns + contexts[index] if contexts else turns


def read_conversations(table: Table, column_by_role: Mapping[str, str]) -> list[list[Any]]:
    """Return the turns that precede each row of `table` in its conversation."""
    turns: list[Any] = []
    conversation_ids = []
    order_values = []
    for _, cells in table.iter_rows():
        values = {role: get_value(cells, column) for role, column in column_by_role.items()}
        text = get_text(cells, column_by_role["text"]) if "text" in column_by_role else ""
        speaker = format_cell(values.get("speaker")).strip()
        turns.append({"text": text, "speaker": speaker} if speaker and text.strip() else text)
        conversation_ids.append(values["conversation"])
        order_values.append(values.get("order"))
    try:
        return build_contexts(turns, conversation_ids, order_values if "order" in column_by_role else None)
    except OrderError as error:
        location, _ = next(islice(table.iter_rows(), error.row_index, None))
        raise DeadpanError(f"{location}, column {column_by_role['order']!r}: {error}") from None
