"""A seeded generator of small index policies: loops, reassignment, branches, powers, indexing and helpers.

Run this file to compare more of them than the tests do: `python tests/generated_policies.py 0 500`.
"""

import random
import sys

from policy_source import assert_same_outcome, build_policy

_FLOAT_LEAVES = ["x", "y", "arm.mean", "arm.pulls", "game.t", "arm.total", "self.scale", "0.5", "2.0"]
_INTEGER_LEAVES = ["i", "j", "int(arm.pulls)", "int(game.t)", "game.arms", "self.k", "1", "2", "3"]
# In a form, {f} is any float expression, and {i} any integer one.
_FLOAT_FORMS = [
    "({f} + {f})", "({f} - {f})", "({f} * {f})", "({f} / (1 + abs({f})))", "({i} * {f})", "({i} / 7)",
    "(1 / (1 + abs({i})))", "sqrt(abs({f}))", "sqrt(abs({f}) / arm.pulls)", "log(1 + abs({f}))",
    "exp(-abs({f}))", "min({f}, {f})", "max({f}, {i})", "(abs({f}) ** 0.3)", "({f} ** 2)",
    "(2.0 ** -abs({i}))",
    "(2 ** -abs({i}))", "(1 / 2 ** abs({i}))", "((1 + abs({i})) ** ({i} % 5 - 2))", "(10**-self.k)",
    "TABLE[{i} % 4]", "TABLE[-1 - {i} % 4]", "({f} if {b} else {f})", "({f} % 3)", "({f} // 0.25)",
    "blend({f}, {i})", "self.shrink({f})", "sum([{f}, {f}])",
]  # fmt: skip
_INTEGER_FORMS = [
    "({i} + {i})", "({i} - {i})", "({i} * {i})", "({i} // (1 + abs({i})))", "({i} % 5)", "({i} % -3)",
    "(-{i})",
    "({i} ** 2)", "(3 ** ({i} % 6))", "({i} << {i} % 4)", "({i} >> 1)", "({i} & {i})", "int({f} % 50)",
    "floor({f} % 9)", "round({f} % 9)", "min({i}, {i})", "({b} + {b})", "({i} if {b} else {i})", "halve({i})",
]  # fmt: skip
_RISKY_FORMS = [
    "TABLE[{i}]",
    "(1 / {i})",
    "log({f})",
    "({i} // {i})",
    "({i} ** {i})",
    "sqrt({f})",
    "int(1 / {f})",
]
_CONDITIONS = ["({f} < {f})", "({i} == {i})", "({i} >= {f})", "({i} % 2 == 0 and {f} > 0.4)", "(not {i})"]
_BONUSES = ["sqrt(share)", "sqrt(log(game.t) * self.scale / arm.pulls)", "sqrt(level / arm.pulls)"]
_TEMPLATE = """
TABLE = np.array([0.25, 1.5, -0.75, 2.0])

def halve(value):
    return value // 2

def blend(value, count):
    for _ in range(count % 3):
        value = value / 2 + 2**-(count % 7)
    return value

class Mine(mc.IndexPolicy):
    k: int = 3
    scale: float = 1.5

    def shrink(self, value):
        return value / (self.k + abs(value))

    def index(self, arm, game):
        x, y, i, j, level, bonus = arm.mean, 1.0, int(arm.total), 2, log(game.t), 0.0
{body}
        return arm.mean + bonus + ({result}) / 64
"""


class _Generator(random.Random):
    def generate_expression(self, kind, depth):
        if kind == "b":
            form = self.choice(_CONDITIONS)
        elif depth <= 0:
            return self.choice(_FLOAT_LEAVES if kind == "f" else _INTEGER_LEAVES)
        else:
            is_risky = kind == "f" and self.random() < 0.03
            form = self.choice(_RISKY_FORMS if is_risky else _FLOAT_FORMS if kind == "f" else _INTEGER_FORMS)
        return self.fill(form, depth)

    def fill(self, form, depth):
        first, *parts = form.split("{")
        return first + "".join(
            self.generate_expression(part[0], depth - self.choice([1, 2])) + part[2:] for part in parts
        )

    def generate_lines(self, depth):
        kind = self.choice(["assign", "assign", "bonus", "branch", "loop"] if depth else ["assign", "bonus"])
        if kind == "assign":
            return [self.fill(self.choice(["x = {f}", "y += {f}", "y *= {f}", "i = {i}", "j += {i} % 9"]), 4)]
        if kind == "bonus":
            return ["share = level / arm.pulls", "level *= 1.5", f"bonus += {self.choice(_BONUSES)} / 8"]
        headers = ["if {b}:", "else:"] if kind == "branch" else ["for j in range(1 + {i} % 3):"]
        return [
            line
            for header in headers
            for line in [
                self.fill(header, 3),
                *(f"    {each}" for _ in range(2) for each in self.generate_lines(depth - 1)),
            ]
        ]


def generate_source(seed):
    generator = _Generator(seed)
    lines = [line for _ in range(3) for line in generator.generate_lines(depth=1)]
    body = "\n".join(" " * 8 + line for line in lines)
    return _TEMPLATE.format(body=body, result=generator.fill("{f} + x + y + i + j", 4))


if __name__ == "__main__":
    for seed in range(*map(int, sys.argv[1:])):
        try:
            print(seed, *assert_same_outcome(build_policy(generate_source(seed))), flush=True)
        except AssertionError as error:
            print(seed, "DIFFERS", error, generate_source(seed), flush=True)
