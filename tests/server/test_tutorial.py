import json
import re
import shlex
import subprocess
from pathlib import Path
from shutil import which

import pytest

from manchot import Experiment

PAGE = Path(__file__).parents[2] / "docs" / "live.md"


@pytest.mark.skipif(not which("curl"), reason="needs curl on the PATH")
def test_the_curl_examples_end_in_a_conclusion(client, tmp_path):
    Experiment.create("headline", ["plain", "bold"], window="1h", store=tmp_path / "shop.db").close()
    answers, token = [], client.headers["Authorization"].removeprefix("Bearer ")
    for line in re.findall(r"^curl .*", PAGE.read_text("utf-8").replace("\\\n", ""), re.MULTILINE):
        line = line.replace("$MANCHOT_TOKEN", token)
        words = shlex.split(line.replace("http://127.0.0.1:8000", str(client.base_url)))
        command = [*words, "--fail", "--noproxy", "*"]
        answers.append(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    decision, receipt, _, end = map(json.loads, answers[:-1])
    assert (receipt["id"], receipt["outcome"], end["concluded"]) == (decision["id"], "counted", "bold")
    assert decision["id"] in (tmp_path / "headline.csv").read_text()
