"""What a request may say. The types are strict, since in Python some text would be the path of a file."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from manchot.live import outcomes
from manchot.live.settings import NO_VALUE

LARGEST_BATCH = 10_000

Unit = str | int
Time = Annotated[str | float, Field(description="ISO 8601 with a zone, or seconds since 1970.")]
Available = Annotated[list[str] | None, Field(description="The arms that can be shown. By default, all.")]


class Body(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class NewExperiment(Body):
    """Give either `window` or `every_reward`."""

    name: str = Field(examples=["headline"])
    arms: list[str] = Field(examples=[["A", "B"]])
    window: str | float | None = Field(None, description="Silence means 0 after this long.", examples=["1h"])
    every_reward: bool = Field(False, description="Every decision will have its reward reported.")
    minimize: bool = Field(
        False, description="Lower is better. With a window, no report means no adverse event."
    )
    policy: str | None = Field(None, description="A built-in one, as name:key=value.", max_length=500)
    rewards: list[float] | None = Field(None, description="Their range.", min_length=2, max_length=2)
    cap: float | None = Field(None, description="A decision's rewards count for at most this.")
    floor: float | None = Field(None, description="An arm's least chance. By default 1%.")
    control: str | None = None
    control_share: float | None = None
    delta: float = Field(0.05, description="The chance allowed of ever naming a false winner.")
    tolerance: float | None = Field(None, description="Means closer than this are called equal.")
    start: dict[str, list[float]] | None = Field(None, description="Each arm's earlier [trials, total].")
    seed: int | None = None


class Choice(Body):
    unit: Unit | None = Field(None, description="A visitor, who then keeps the same decision.")
    available: Available = None


class Choices(Body):
    units: (
        Annotated[list[Unit], Field(max_length=LARGEST_BATCH)] | Annotated[int, Field(ge=0, le=LARGEST_BATCH)]
    ) = Field(description="A list of units, or a count.")
    available: Available = None


class Reward(Body):
    """Give either the decision's `id` or its `unit`."""

    id: str | None = None
    unit: Unit | None = None
    value: float = Field(1.0, description="Required, unless rewards run from 0 to 1.")
    event: str | int | None = Field(None, description="Rewards with different event ids add up.")
    at: Time | None = Field(None, description="When it happened. By default, now.")

    def request(self) -> outcomes.Reward:
        value = self.value if "value" in self.model_fields_set else NO_VALUE
        return outcomes.Reward(self.id, value, self.unit, self.event, self.at)


class Rewards(Body):
    rewards: list[Reward] = Field(max_length=LARGEST_BATCH)


class ArmChange(Body):
    action: Literal["add", "pause", "resume", "retire"]
    arm: str


class Conclusion(Body):
    arm: str | None = Field(None, description="By default, the winner.")


class Voiding(Body):
    ids: list[str] = []
    units: list[Unit] = []
    reason: str = ""


class Span(Body):
    start: Time
    end: Time
    reason: str = ""
    pending_only: bool = Field(False, description="With every_reward: only decisions that have no reward.")
