from dataclasses import dataclass

import numpy as np
import pytest

import manchot as mc
from manchot.engines.player import Player
from manchot.engines.replay import replay
from manchot.numerics.streams import root_key

TABLE = np.random.default_rng(0).random((60, 3)) * [1, 0.5, 0.8]


@dataclass(frozen=True)
class WinStay(mc.StatefulPolicy):
    def start(self, game):
        return np.zeros(1)

    def choose(self, state, game, rng):
        return int(state[0]) % game.arms

    def update(self, state, arm, reward):
        state[0] += reward < 0.4


@pytest.mark.parametrize(
    ("policy", "compiled"), [(mc.UCB(), True), (mc.Thompson(), True), (WinStay(), True), (mc.UCB(), False)]
)
def test_each_run_is_an_agent_going_down_the_table(policy, compiled):
    starts = np.arange(34)  # More than one block.
    played = replay(Player(policy, mc.Range(0, 1), 3, 60, compiled), TABLE, TABLE, starts, 1, root_key(7))
    for run in (0, 5, 33):
        agent, gain = mc.Agent(policy, [0, 1, 2], 7, horizon=60, run=run), 0.0
        for row in np.roll(TABLE, -starts[run], axis=0):
            arm = agent.choose()
            agent.update(arm, float(row[arm]))
            gain += row[arm]
        assert played.run_values[run] == pytest.approx(gain / 60)


def test_a_policy_that_fails_is_named():
    class Broken(mc.IndexPolicy):
        def index(self, arm, game):
            return np.sqrt(20 - game.t)

    with pytest.raises(mc.ManchotError, match="broken gave a NaN"):
        replay(Player(Broken(), mc.Range(0, 1), 3, 60, False), TABLE, TABLE, np.zeros(1, int), 1, 0)
