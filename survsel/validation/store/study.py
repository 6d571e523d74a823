"""A study: what to compute for each replicate, and what identifies its results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from survsel.errors import RefusalError
from survsel.validation.store.fingerprints import code_fingerprint, data_fingerprint

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Study:
    """Replicates of one computation.

    Parameters
    ----------
    name : str
        Names the files, as in ``data/results/<name>.parquet``.
    function : callable
        ``function(replicate, **inputs)``, picklable and seeded by ``replicate`` (from 0). It returns a table,
        or a dict of tables (always the same names, the main one first), each with a ``method`` column.
        A single table is named ``"results"``. The ``replicate`` column is added for it.
    replicates : int
    inputs : mapping
        All the data and settings: arrays, DataFrames, dataclasses, unfitted estimators and plain values.
    default : bool
        True for the default cohort at the default settings, whose tables are committed.
    summed : mapping of table name to columns
        Tables of which only the sums over replicates are kept, within groups of those columns.
        Their ``replicates`` column counts the rows that were summed.
    unchecked : sequence of str
        Columns or tables that the spot check skips, such as timings, which never come out the same twice.
    spot_checks : int
        How many replicates each render recomputes.
    """

    name: str
    function: Callable[..., pd.DataFrame | Tables]
    replicates: int
    inputs: Mapping[str, Any] = field(default_factory=dict, repr=False)
    default: bool = False
    summed: Mapping[str, Sequence[str]] = field(default_factory=dict)
    unchecked: Sequence[str] = ()
    spot_checks: int = 2

    def __post_init__(self) -> None:
        if self.replicates < 1 or self.spot_checks < 1:
            raise RefusalError(f"Study {self.name!r} needs at least one replicate and one spot check.")

    @cached_property
    def key(self) -> str:
        """Identifies the data and settings."""
        return data_fingerprint([self.replicates, self.inputs, self.summed])

    @cached_property
    def code(self) -> str:
        """Identifies the code that can change the results."""
        return code_fingerprint(self.function)

    def run(self, replicates: Iterable[int]) -> Tables:
        """Compute these replicates here, on one thread so that no sum depends on the number of cores."""
        with threadpool_limits(1):
            return self.combine([self._run_one(replicate) for replicate in replicates])

    def combine(self, parts: Sequence[Tables]) -> Tables:
        """Stack the parts' tables in order, adding up the summed ones."""
        tables = {}
        for name in parts[0]:
            # An empty table has no types of its own, and would turn the others' numbers into objects.
            filled = [part[name] for part in parts if len(part[name])] or [parts[0][name]]
            table = pd.concat(filled, ignore_index=True)
            if name in self.summed:
                groups = table.groupby(list(self.summed[name]), sort=False, dropna=False, observed=True)
                table = groups.sum().reset_index()
            tables[name] = table
        return tables

    def _run_one(self, replicate: int) -> Tables:
        result = self.function(replicate, **self.inputs)
        tables = {}
        for name, table in ({"results": result} if isinstance(result, pd.DataFrame) else result).items():
            if name in self.summed:
                tables[name] = table.assign(replicates=1)
            elif "method" in table:
                tables[name] = table.assign(replicate=replicate)
            else:
                raise RefusalError(f"Table {name!r} of study {self.name!r} has no `method` column.")
        return tables
