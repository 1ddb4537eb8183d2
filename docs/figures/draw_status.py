"""Draw the status page of live.md again, from simulated traffic: python docs/figures/draw_status.py"""

import random
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import manchot as mc

RATES = {"plain": 0.04, "bold": 0.06, "question": 0.03}
OUTPUT_PATH = Path(__file__).with_name("live-status.png")

now = 1_800_000_000.0
rng = random.Random(0)
with TemporaryDirectory() as directory:
    store = Path(directory, "shop.db")
    with mc.Experiment.create("headline", RATES, window="1h", store=store, clock=lambda: now, seed=0) as shop:
        for _ in range(16):
            clicks = [decision for decision in shop.choose_many(1000) if rng.random() < RATES[decision.arm]]
            now += 7200
            for decision in clicks:
                shop.reward(decision.id, at=now - rng.uniform(3300, 7200))  # One in 13 is late.
        shop.choose_many(400)
        shop.status().save(page_path := Path(directory, "status.html"))
    with sync_playwright() as driver, driver.chromium.launch(executable_path=which("chromium")) as browser:
        tab = browser.new_page(viewport={"width": 800, "height": 600})
        tab.goto(page_path.as_uri())
        tab.screenshot(path=OUTPUT_PATH, full_page=True)

Image.open(OUTPUT_PATH).convert("RGB").quantize(128).save(OUTPUT_PATH, optimize=True)  # A smaller file.
