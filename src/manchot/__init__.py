"""K-armed bandits: write a policy once, then simulate it, solve it exactly, run it live or replay it.

    import manchot as mc

    bandit = mc.Bandit.bernoulli([0.5, 0.2, 0.6])
    results = mc.simulate(bandit, [mc.UCB(), mc.Thompson()], horizon=1000)
    print(results)

To compare policies: `simulate`, `sweep`, `Study`, `exact`, and `identify` for naming the best arm.
To write one: `IndexPolicy`, then `trace` and `check_policy`. `manchot policies` lists the built-in ones.
On real traffic: `Agent` in a loop of your own, `Experiment` for a service, `evaluate` on a log.
"""

# Each name is imported on first use, so that `manchot --help` loads no numerical library.
lazy from manchot.bandits.bandit import Bandit as Bandit
lazy from manchot.bandits.laws import Bernoulli as Bernoulli
lazy from manchot.bandits.laws import Beta as Beta
lazy from manchot.bandits.laws import Between as Between
lazy from manchot.bandits.laws import Categorical as Categorical
lazy from manchot.bandits.laws import Exponential as Exponential
lazy from manchot.bandits.laws import Gaussian as Gaussian
lazy from manchot.bandits.laws import Poisson as Poisson
lazy from manchot.bandits.rewards import Range as Range
lazy from manchot.bandits.rewards import Rewards as Rewards
lazy from manchot.bandits.varying import ChangingBandit as ChangingBandit
lazy from manchot.bandits.varying import RandomBandit as RandomBandit
lazy from manchot.checks.suite import check_policy as check_policy
lazy from manchot.engines.agent import Agent as Agent
lazy from manchot.engines.blame import PolicyError as PolicyError
lazy from manchot.engines.exact.bayes_optimal import BayesOptimal as BayesOptimal
lazy from manchot.errors import BadValueError as BadValueError
lazy from manchot.errors import FileError as FileError
lazy from manchot.errors import ManchotError as ManchotError
lazy from manchot.live.database import StoreError as StoreError
lazy from manchot.live.decisions import Decision as Decision
lazy from manchot.live.experiment import Experiment as Experiment
lazy from manchot.live.experiment import experiments as experiments
lazy from manchot.live.outcomes import Receipt as Receipt
lazy from manchot.live.status import Status as Status
lazy from manchot.offline.evaluate import evaluate as evaluate
lazy from manchot.offline.evaluation import Evaluation as Evaluation
lazy from manchot.policies.amount_thompson import AmountThompson as AmountThompson
lazy from manchot.policies.amount_thompson import TopTwoAmountThompson as TopTwoAmountThompson
lazy from manchot.policies.anytime_moss import AnytimeMOSS as AnytimeMOSS
lazy from manchot.policies.bayes_ucb import BayesUCB as BayesUCB
lazy from manchot.policies.contract import Arm as Arm
lazy from manchot.policies.contract import Game as Game
lazy from manchot.policies.contract import IndexPolicy as IndexPolicy
lazy from manchot.policies.contract import Memory as Memory
lazy from manchot.policies.contract import Policy as Policy
lazy from manchot.policies.contract import StatefulPolicy as StatefulPolicy
lazy from manchot.policies.decaying_epsilon_greedy import DecayingEpsilonGreedy as DecayingEpsilonGreedy
lazy from manchot.policies.discounted_thompson import DiscountedThompson as DiscountedThompson
lazy from manchot.policies.discounted_ucb import DiscountedUCB as DiscountedUCB
lazy from manchot.policies.epsilon_greedy import EpsilonGreedy as EpsilonGreedy
lazy from manchot.policies.exp3 import EXP3 as EXP3
lazy from manchot.policies.explore_then_commit import ExploreThenCommit as ExploreThenCommit
lazy from manchot.policies.fixed import Fixed as Fixed
lazy from manchot.policies.forced_greedy import ForcedGreedy as ForcedGreedy
lazy from manchot.policies.glr_kl_ucb import GLRKLUCB as GLRKLUCB
lazy from manchot.policies.gradient import Gradient as Gradient
lazy from manchot.policies.greedy import Greedy as Greedy
lazy from manchot.policies.identification.contract import Search as Search
lazy from manchot.policies.identification.contract import StopRule as StopRule
lazy from manchot.policies.identification.equal_split import EqualSplit as EqualSplit
lazy from manchot.policies.identification.evidence import LikelihoodRatioRule as LikelihoodRatioRule
lazy from manchot.policies.identification.lucb import KLLUCB as KLLUCB
lazy from manchot.policies.identification.lucb import LUCB as LUCB
lazy from manchot.policies.identification.sequential_halving import SequentialHalving as SequentialHalving
lazy from manchot.policies.identification.successive_elimination import (
    SuccessiveElimination as SuccessiveElimination,
)
lazy from manchot.policies.identification.top_two import TopTwo as TopTwo
lazy from manchot.policies.identification.track_and_stop import TrackAndStop as TrackAndStop
lazy from manchot.policies.imed import IMED as IMED
lazy from manchot.policies.kl_ucb import KLUCB as KLUCB
lazy from manchot.policies.moss import MOSS as MOSS
lazy from manchot.policies.non_parametric_thompson import NonParametricThompson as NonParametricThompson
lazy from manchot.policies.scores import Bound as Bound
lazy from manchot.policies.scores import Gamma as Gamma
lazy from manchot.policies.scores import Gumbel as Gumbel
lazy from manchot.policies.scores import InverseGamma as InverseGamma
lazy from manchot.policies.scores import KLBound as KLBound
lazy from manchot.policies.scores import Student as Student
lazy from manchot.policies.sliding_window_ucb import SlidingWindowUCB as SlidingWindowUCB
lazy from manchot.policies.softmax import Softmax as Softmax
lazy from manchot.policies.thompson import Thompson as Thompson
lazy from manchot.policies.top_two_thompson import TopTwoThompson as TopTwoThompson
lazy from manchot.policies.tsallis_inf import TsallisINF as TsallisINF
lazy from manchot.policies.ucb import UCB as UCB
lazy from manchot.policies.ucb1 import UCB1 as UCB1
lazy from manchot.policies.ucb_tuned import UCBTuned as UCBTuned
lazy from manchot.policies.ucb_v import UCBV as UCBV
lazy from manchot.policies.uniform import Uniform as Uniform
lazy from manchot.simulation.archive import load as load
lazy from manchot.simulation.bandit_table import read_bandit as read_bandit
lazy from manchot.simulation.exact import Solution as Solution
lazy from manchot.simulation.exact import exact as exact
lazy from manchot.simulation.identified import Identification as Identification
lazy from manchot.simulation.identify import identify as identify
lazy from manchot.simulation.policy_result import PolicyResult as PolicyResult
lazy from manchot.simulation.results import Results as Results
lazy from manchot.simulation.simulate import simulate as simulate
lazy from manchot.simulation.study.results import StudyResults as StudyResults
lazy from manchot.simulation.study.study import Study as Study
lazy from manchot.simulation.study.study import sweep as sweep
lazy from manchot.simulation.trace import trace as trace
lazy from manchot.simulation.traced import Trace as Trace
lazy from manchot.theory.hoeffding import hoeffding_probability as hoeffding_probability
lazy from manchot.theory.hoeffding import hoeffding_radius as hoeffding_radius
lazy from manchot.theory.hoeffding import hoeffding_sample_size as hoeffding_sample_size
lazy from manchot.theory.regret import epsilon_greedy_lower_bound as epsilon_greedy_lower_bound
lazy from manchot.theory.regret import lai_robbins_constant as lai_robbins_constant
lazy from manchot.theory.regret import ucb_pulls_bound as ucb_pulls_bound
lazy from manchot.theory.regret import ucb_regret_bound as ucb_regret_bound

__all__ = [name for name in dir() if not name.startswith("_")]
