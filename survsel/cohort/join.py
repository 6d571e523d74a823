"""Joining clinical tables to the expression samples, by id and never by position."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from survsel.cohort.genes import TOTAL
from survsel.cohort.names import match_names, match_samples
from survsel.cohort.notes import Notes
from survsel.errors import RefusalError
from survsel.tables.cells import label, matching_columns
from survsel.tables.grid import counts_rows
from survsel.wording import count, some

# The labels allowed in each column.
Conditions = dict[str, list[str]]


@dataclass
class Table:
    """A clinical table, and the columns that may hold its ids."""

    name: str
    cells: pd.DataFrame
    id_columns: list[str]


@dataclass
class Joined:
    """A row per sample that has clinical data. `conflicts` marks the cells on which its rows disagree.

    `ids` has every id of any file, joined or not.
    """

    clinical: pd.DataFrame
    conflicts: pd.DataFrame
    id_columns: list[str]
    ids: list[str]


def join(samples: Sequence[str], tables: list[Table], where: Conditions, notes: Notes) -> Joined:
    """Join each table on the column that best matches the samples, or the ids of a table already joined."""
    index = pd.Index(dict.fromkeys(samples), dtype=object, name="sample")
    rows = pd.DataFrame(index=index[:0])
    if not tables:
        stray = [name for name in index if not name or TOTAL.fullmatch(name)]
        notes.left_out([name or "(no id)" for name in stray], "sample", "with no id, or named like a total")
        rows = pd.DataFrame(index=index.drop(stray))
        return Joined(rows, rows, [], list(index))
    id_columns, all_ids, waiting = [], list(index), list(tables)
    while waiting:
        links = [_best_link(table, index, rows) for table in waiting]
        best = max(range(len(links)), key=lambda at: len(links[at][1]))
        table, (column, pairs) = waiting.pop(best), links[best]
        if not pairs:
            raise RefusalError(
                f"No column of {table.name} holds the ids of the samples ({some(index, 3)}) or of another "
                "clinical table. Name the id column with --id (id=), or leave that file out."
            )
        _report(table, column, pairs, notes)
        ids = pd.Series(pairs, dtype=object, name=column).to_frame()
        matched = ids.join(table.cells.set_index(column), on=column)[table.cells.columns]
        if not matched.index.isin(rows.index).any():  # another study's table, in its own spelling
            matched = matched.rename(columns=match_names(matched.columns, rows.columns))
        rows = pd.concat([rows, _narrow(matched, where)])
        id_columns.append(matched.columns[table.cells.columns.get_loc(column)])
        all_ids += table.cells[column].dropna().tolist()
    by_sample = rows.groupby(level=0)
    found = index[index.isin(rows.index)]
    notes.left_out(index.difference(found, sort=False), "sample", "with no clinical row")
    clinical = by_sample.first().reindex(found).astype(object)
    spellings = rows.map(label, na_action="ignore") if rows.index.has_duplicates else rows
    conflicts = spellings.groupby(level=0).nunique().reindex(found) > 1
    return Joined(clinical.where(clinical.notna(), float("nan")), conflicts, id_columns, all_ids)


def _best_link(table: Table, samples: pd.Index, joined: pd.DataFrame) -> tuple[str, dict[str, str]]:
    """The id column, and each sample's value in it."""
    direct = [
        (name, match_samples(samples.tolist(), table.cells[name].dropna())) for name in table.id_columns
    ]
    links = list(direct)
    for column in table.id_columns:
        ids = table.cells[column].dropna()
        for shared in (
            matching_columns(column, joined.columns) if ids.is_unique and not counts_rows(ids) else ()
        ):
            theirs = joined[shared].dropna()
            found = match_samples(theirs.tolist(), ids)
            links.append((column, {sample: found[key] for sample, key in theirs.items() if key in found}))

    def merit(link: tuple[str, dict[str, str]]) -> tuple[bool, int, int]:
        column, pairs = link
        exact = sum(sample == key for sample, key in pairs.items())
        return len(pairs) > len(samples) / 4 and not counts_rows(table.cells[column]), len(pairs), exact

    def rows_of(link: tuple[str, dict[str, str]]) -> dict[str, int]:
        row = {key: at for at, key in enumerate(table.cells[link[0]])}
        return {sample: row[key] for sample, key in link[1].items()}

    # One study's table has few of the pooled samples, and its times may match more of the others' by chance.
    own = [link for link in direct if len(set(link[1].values())) > len(table.cells) / 2]
    if own and len(joined) and not joined.index.isin(max(own, key=merit)[1]).any():
        links = own
    best = max(links, key=merit)
    rivals = [link for link in links if best[1] and merit(link) == merit(best)]
    # Beside a column of samples, one of their patients matches too, but cannot tell two samples apart.
    finest = max(len(set(pairs.values())) for _, pairs in [best, *rivals])
    rivals = [link for link in rivals if len(set(link[1].values())) == finest]
    best = rivals[0] if rivals else best
    if len({link[0] for link in rivals}) > 1 and any(rows_of(link) != rows_of(best) for link in rivals):
        raise RefusalError(
            f"In {table.name}, the columns {some(dict(rivals))} all match the sample ids, but on different "
            "rows. Name the id column with --id (id=)."
        )
    return best


def _narrow(rows: pd.DataFrame, where: Conditions) -> pd.DataFrame:
    """Where an id has several rows, let `where` choose among them."""
    for name, wanted in where.items():
        for column in matching_columns(name, rows.columns):
            chosen = rows[column].map(label).isin(wanted)
            rows = rows[chosen.to_numpy() | ~rows.index.isin(rows.index[chosen])]
    return rows


def _report(table: Table, column: str, pairs: dict[str, str], notes: Notes) -> None:
    ids = table.cells[column]
    notes.add(f"Joined {count(len(pairs), 'sample')} to {table.name} by its column {column}.")
    if altered := [f"{sample} to {key}" for sample, key in pairs.items() if sample != key]:
        notes.add(
            f"Matched {count(len(altered), 'id')} that the files write differently: {some(altered, 3)}."
        )
    used = ids.isin(set(pairs.values()))
    notes.left_out(ids[~used].fillna("(no id)"), "row", f"of {table.name} with no expression")
    if len(repeated := ids[used & ids.duplicated()].unique()):
        notes.add(f"{table.name} has several rows for {some(repeated)}. Each is read as one sample.")
