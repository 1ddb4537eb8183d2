"""Matching headings to roles by their words, and finding a table's header row."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from statistics import mode

HEADER_SEARCH_ROWS = 50

_MAX_HEADING_LENGTH = 200  # Longer text is prose, which is not worth splitting into words.
_CLOSING_UNIT = re.compile(r"(?<=.)\([^()]*\)\s*$")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_PLURAL_SUFFIX = re.compile(r"(?<=ss)es$|(?<=.[^s])s$")
_NUMBER = re.compile(r"\s*-?[0-9]+([.,][0-9]+)?\s*%?\s*")


@lru_cache(maxsize=1 << 14)
def split_words(heading: str) -> tuple[str, ...]:
    """The words of a heading, without case, accents or a closing unit such as `(EUR)`."""
    decomposed = unicodedata.normalize("NFKD", _CLOSING_UNIT.sub("", heading[:_MAX_HEADING_LENGTH]))
    unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return tuple(_WORD.findall(_CAMEL_CASE_BOUNDARY.sub(" ", unaccented).casefold()))


@lru_cache(maxsize=1 << 14)
def split_stems(heading: str) -> tuple[str, ...]:
    """The words of a heading, in the singular."""
    return tuple(_PLURAL_SUFFIX.sub("", word) for word in split_words(heading))


def build_word_set(names: str) -> frozenset[str]:
    """The space-separated `names`, in the form that `split_stems` gives. `user_id` becomes `userid`."""
    return frozenset("".join(split_stems(name)) for name in names.split())


def find_heading(headings: Sequence[str], name: str) -> list[int]:
    """The indices of the headings equal to `name`, or else equal to it but for case and punctuation."""
    if name in headings:
        return [index for index, heading in enumerate(headings) if heading == name]
    key = "".join(split_words(name))
    return [index for index, heading in enumerate(headings) if key and "".join(split_words(heading)) == key]


@dataclass(frozen=True)
class Role:
    """A meaning that a column can have, and the headings that are evidence of it.

    Attributes:
        name: the role's name in messages and in the usage report.
        option: the command-line option that names the role's column.
        tiers: space-separated headings, strongest evidence first. Each also stands for its plural.
        qualifiers: words that may accompany such a heading without changing its meaning, as `num` does in
            `num_impressions`.
        is_numeric: whether the column holds numbers.
        heading: the heading that the user gave, which replaces `tiers`.
    """

    name: str
    option: str
    tiers: tuple[str, ...] = ()
    qualifiers: str = ""
    is_numeric: bool = False
    heading: str | None = None

    def with_heading(self, heading: str | None) -> Role:
        """This role under the user's own heading, if they gave one."""
        return replace(self, heading=heading)

    def rank_heading(self, heading: str) -> tuple[int, bool] | None:
        """The tier that `heading` is in and whether it has qualifiers, or None. Lower ranks are better."""
        stems = split_stems(heading)
        if (tier := self._tier_by_name.get("".join(stems))) is not None:
            return tier, False
        core = "".join(stem for stem in stems if stem not in self._qualifier_words)
        tiers = [
            self._tier_by_name[name] for name in ([core] if core else stems) if name in self._tier_by_name
        ]
        return (min(tiers), True) if tiers else None

    def find_in_row(self, row: Sequence[str]) -> list[int]:
        """The indices of the cells of `row` that are headings of this role."""
        if self.heading is not None:
            return find_heading(row, self.heading)
        return [index for index, cell in enumerate(row) if self.rank_heading(cell)]

    @cached_property
    def _tier_by_name(self) -> dict[str, int]:
        tiers = reversed(list(enumerate(self.tiers)))
        return {name: tier for tier, names in tiers for name in build_word_set(names)}

    @cached_property
    def _qualifier_words(self) -> frozenset[str]:
        return build_word_set(self.qualifiers)


def count_roles(row: Sequence[str], roles: Iterable[Role]) -> int:
    """How many of `roles` have a heading in `row`. A cell counts once."""
    return len({index for role in roles for index in role.find_in_row(row)[:1]})


def count_fields(row: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    return max((index + 1 for index, cell in enumerate(row) if cell.strip()), default=0)


def find_header(rows: Sequence[Sequence[str]], roles: Sequence[Role]) -> int:
    """The index of the first row that names the most `roles`, or else of the first of the usual width."""
    widths = [count_fields(row) for row in rows]
    usual_width = mode([width for width in reversed(widths) if width] or [0])

    def rank_row(index: int) -> tuple[int, bool]:
        # A title may hold a known word but is narrower than the table. So may a data row, beside numbers.
        role_count = 0 if any(map(_NUMBER.fullmatch, rows[index])) else count_roles(rows[index], roles)
        is_full = widths[index] >= usual_width
        return role_count if role_count > 1 or is_full else 0, is_full

    return max(range(len(rows)), key=rank_row)
