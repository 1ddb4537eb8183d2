"""A table of rewards for an experiment, such as a nightly export of sales."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from manchot.errors import BadValueError
from manchot.files import roles
from manchot.files.columns import Column
from manchot.files.evidence import could_be_time
from manchot.files.headings import Role, build_word_set
from manchot.files.reader import read_table
from manchot.files.sources import Source
from manchot.files.table import Table
from manchot.files.usage import Usage
from manchot.live.database import ConflictError, NotFoundError
from manchot.live.ledger import Ledger
from manchot.live.outcomes import Receipt, Reward, record
from manchot.live.settings import Settings
from manchot.live.tables import BARE_ID, UNIT, read_identifiers
from manchot.live.values import is_placeholder

_DECISION = Role("decision", "--id", ("decision", "décision decision_id"))
_EVENT = Role(
    "event",
    "--event",
    (
        "event_id",
        "order_id order_number order_no transaction_id numéro_de_commande id_commande n_commande",
        "order commande transaction invoice_id invoice_number invoice_no payment_id charge_id purchase_id "
        "sale_id conversion_id",
        "event événement",
    ),
)
_ROLE_BY_OPTION = {"id": _DECISION, "unit": UNIT, "reward": roles.REWARD, "event": _EVENT, "time": roles.TIME}
_DECISION_ID = r"^d[0-9]{12}-"
_REFERENCE_WORDS = build_word_set(
    "id uuid identifiant ref reference number numéro no receipt invoice facture txn"
)
_ENTITY_WORDS = build_word_set(
    "user visitor customer client unit account member session device cookie product produit item sku article "
    "variant arm campaign store shop phone téléphone experiment decision row line"
)
_STATUS_WORDS = build_word_set("status statut state état")
_UNPAID_STATUS = r"(?i)^(fail|refunded|cancel|void|declin|[ée]chou|rembours|annul|refus)"
_UNPAID_WORDS = build_word_set("refunded cancelled canceled remboursé annulé")
_CURRENCY_HEADINGS = build_word_set("currency currency_code devise")
_OUTCOMES = ("counted", "late", "early", "void", "repeated", "unknown")


class OutcomeCounts(dict[str, int]):
    """How many rows had each outcome. `usage` and `description` say which columns were used."""

    usage: Usage
    description: str


@dataclass(frozen=True)
class RewardTable:
    """One reward for each row of `table`."""

    rewards: list[Reward]
    table: Table

    def record(self, ledger: Ledger, skip_unknown: bool) -> OutcomeCounts:
        """Log the rewards and count their outcomes, or raise the first error with its line."""
        counts = OutcomeCounts(dict.fromkeys(_OUTCOMES, 0))
        counts.usage = self.table.get_usage()
        counts.description = self.table.describe()
        first_rewards: dict[tuple[str, object], Reward] = {}
        for row, (reward, reply) in enumerate(zip(self.rewards, record(ledger, self.rewards), strict=True)):
            if isinstance(reply, Receipt):
                first = first_rewards.setdefault((reply.id, reward.event), reward)
                if error := _find_error(reward, first, reply, ledger.rules.settings):
                    raise self._locate_error(row, error)
                outcome = "repeated" if reply.repeated else reply.outcome
                counts[outcome] = counts.get(outcome, 0) + 1
            elif skip_unknown and (isinstance(reply, NotFoundError) or is_placeholder(reward.unit)):
                counts["unknown"] += 1
            else:
                raise self._locate_error(row, reply)
        return counts

    def _locate_error(self, row: int, cause: BadValueError) -> BadValueError:
        location = f"{self.table.name}, {self.table.locate_row(row)}"
        return type(cause)(f"{location}: {str(cause).replace('\n', ' ')}\nNo reward was logged.")


def read_rewards(
    source: Source,
    settings: Settings,
    headings: Mapping[str, str | None],
    *,
    zone: str | None,
    sheet: str | None,
    ignore: Sequence[str],
) -> RewardTable:
    """Read a table of rewards. `headings` has the user's own, or None, for each column option."""
    table = read_table(
        source,
        [*(role.with_heading(headings[option]) for option, role in _ROLE_BY_OPTION.items()), BARE_ID],
        sheet=sheet,
        ignore=ignore,
        is_readable=lambda each: (
            any(map(each.has_role, (_DECISION, UNIT, BARE_ID))) and each.has_role(roles.REWARD)
        ),
    )
    blank = [None] * table.row_count
    ids: Sequence[str | None] = blank
    units: Sequence[str | None] = blank
    if id_column := _use_decision_column(table):
        ids = table.read_text(id_column).to_list()
    elif table.has_role(UNIT):
        units = read_identifiers(table, table.use_role(UNIT))
    else:
        raise table.build_missing_error("column of decision ids or of units", "Name it with --id or --unit.")
    values = table.read_quantities(table.use_role(roles.REWARD))
    events: Sequence[str | None] = blank
    if table.has_role(_EVENT):
        events = read_identifiers(table, table.use_role(_EVENT), optional=True)
    times: Sequence[float | None] = blank
    if table.has_role(roles.TIME):
        times = table.read_instants(table.use_role(roles.TIME), zone).tolist()
    if not table.is_given(roles.TIME):
        _reject_unused_times(table)
    adds_up = bool(((values != 0) & (values < settings.cap)).any())
    if adds_up and not any(map(_is_event_id, events)):
        table.reject_unused(
            "event ids, which tell a second sale from a retry", "name it with --event", _could_be_event
        )
    table.reject_unused("the status of a sale that was not paid", "delete those rows", _has_unpaid_status)
    table.reject_unused("several currencies", "convert the amounts to one", _has_several_currencies)
    return RewardTable(list(map(Reward, ids, values.tolist(), units, events, times, strict=True)), table)


def _use_decision_column(table: Table) -> Column | None:
    if table.is_given(UNIT):
        return None
    if table.has_role(_DECISION):
        return table.use_role(_DECISION)
    # A bare `id` is the decision's only if it looks like one: it may be the order's.
    columns = [
        column for column in table.find_columns(BARE_ID) if column.text.str.contains(_DECISION_ID).any()
    ]
    return table.use_column(_DECISION.name, columns[0]) if columns else None


def _reject_unused_times(table: Table) -> None:
    """Reject any dates if none is used, and else those of the same tier: `order_date` beside `created_at`."""

    def get_tier(column: Column) -> int | None:
        rank = roles.TIME.rank_heading(column.heading)
        return None if rank is None else rank[0]

    used_tiers = set(map(get_tier, table.find_columns(roles.TIME)))
    table.reject_unused(
        "the time of each reward",
        "name it with --time",
        lambda column: could_be_time(column) and (not used_tiers or get_tier(column) in used_tiers),
    )


def _is_event_id(event: object) -> bool:
    """Whether `event` identifies one event. A word such as `purchase` only names a type."""
    return isinstance(event, str) and any(map(str.isdigit, event))


def _could_be_event(column: Column) -> bool:
    is_reference = column.has_word(_REFERENCE_WORDS) and not column.has_word(_ENTITY_WORDS)
    return is_reference and not column.is_date and not column.has_duplicates


def _has_unpaid_status(column: Column) -> bool:
    if column.has_word(_UNPAID_WORDS) and column.is_binary:
        return bool(column.finite_values.any())
    return column.has_word(_STATUS_WORDS) and column.text.str.contains(_UNPAID_STATUS).any()


def _has_several_currencies(column: Column) -> bool:
    return (
        column.has_heading(_CURRENCY_HEADINGS) and column.text.drop_nulls().str.to_lowercase().n_unique() > 1
    )


def _find_error(reward: Reward, first: Reward, receipt: Receipt, settings: Settings) -> BadValueError | None:
    """Why a row's outcome cannot be trusted. `first` is the table's first row with its decision and event."""
    if reward.value == 0:
        return None
    if receipt.outcome == "late" and reward.at is None:
        return BadValueError(
            "This reward has no time, so it is dated now, after its window has closed. "
            "Give the table a column of the times at which the rewards happened, and name it with --time."
        )
    # Two sales of the same amount would pass for a retry. Two clicks count as one anyway.
    is_second_sale = reward is not first and (reward.at is None or reward.at != first.at)
    if receipt.repeated and is_second_sale and reward.value < settings.cap and not _is_event_id(reward.event):
        return ConflictError(
            "An earlier row has the same reward. To add them up, give each its own event id, "
            "and name that column with --event. Else remove one."
        )
    return None
