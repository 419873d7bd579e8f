"""From a click on the board to new concepts on screen, in headless Chromium.

It runs on one core, browser and all.
"""

import os
import shutil
import statistics
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from harness import masters, run_jobs, show

if TYPE_CHECKING:
    from tabiya import Positions

CLICK = """name => new Promise(done => {
  const start = performance.now();
  const drawn = () => requestAnimationFrame(() => done(performance.now() - start));
  new MutationObserver((_, watcher) => { watcher.disconnect(); drawn(); })
    .observe(document.getElementById("cards"), {childList: true});
  document.querySelector(`[data-name=${name}]`).click();
})"""


def _seconds(positions: "Positions") -> list[float]:
    from playwright.sync_api import sync_playwright

    from tabiya.workbench.documents import Document
    from tabiya.workbench.server import open_server
    from tabiya.workbench.state import WorkbenchState

    server = open_server(WorkbenchState(positions, Document.of_lists("paper")))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking"],
            chromium_sandbox=os.geteuid() != 0,
        )
        page, times = browser.new_page(), []
        with page.expect_response("**/names"):
            page.goto(f"http://127.0.0.1:{server.port}/")
        # Each click gives lists that were not mined before.
        for name in ("bQ", "bep", "bdp", "bkR", "bkN", "bQ", "wK"):
            with page.expect_response("**/names"):
                times.append(page.evaluate(CLICK, name) / 1000)
    server.shutdown()
    return times


def edits(data: Path) -> None:
    import tabiya

    benoni = tabiya.read_games(data / "games/benoni.pgn.zst").positions(move=21)
    for positions, most in (
        (benoni, 0.5),
        (tabiya.read_games(masters(data)).positions(move=20)[:200_000], 2),
    ):
        times = _seconds(positions)
        show(
            f"{len(positions):,} positions: the slowest edit (median {statistics.median(times):.2f} s)",
            max(times),
            most=most,
        )


if __name__ == "__main__":
    run_jobs(__doc__, {"edits": edits})
