"""Time the Detect page on a clip that is not in the cache: playing, seeking, and memory over the pass."""

import argparse
import random
import shutil
import statistics
import time
from pathlib import Path

import psutil
from driver import Driver

from uavdetect import Detector
from uavdetect.cache import cache_folder

SEEKS, PLAYED_SECONDS, MEMORY_LOOKS = 60, 20, 6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    Detector()  # converts the starter, if that is still to do
    shutil.rmtree(cache_folder("results"))
    driver = Driver()
    page = driver.window.show_page("Detect")
    player, shown = page.player, []
    page.add_videos([video])
    driver.until(lambda: player.number == 0 and 0 in page.work.results)
    player.shown.connect(lambda boxes: shown.append((player.number, time.perf_counter(), boxes is not None)))
    driver.start()
    player.play.trigger()
    driver.until(lambda: not player.play.isChecked() or driver.seconds > PLAYED_SECONDS + 1)
    player.pause()
    (first, began, _), (last, ended, _) = shown[0], shown[-1]
    late = max(abs(when - began - player.reel.times[number] + player.reel.times[first]) for number, when, _ in shown)
    print(f"played {last - first + 1} frames at {(last - first) / (ended - began):.2f} a second")
    print(f"  dropped {last - first + 1 - len(shown)}, without boxes {sum(not each[2] for each in shown)}")
    print(f"  at most {1000 * late:.0f} ms from their time; longest stall {1000 * driver.stall:.0f} ms")

    memory, length = [], len(player.reel)
    for look in range(1, MEMORY_LOOKS + 1):
        driver.until(lambda look=look: page.work.results.reached + 1 >= look * length // MEMORY_LOOKS)
        memory.append(round(psutil.Process().memory_info().rss / 2**20))
    print(f"MB after each sixth of the pass: {memory}, with {len(page.work.results.rows):,} boxes")

    driver.rest(3)
    seconds = []
    for number in random.Random(0).sample(range(length), SEEKS):
        driver.start()
        player.seek(number)
        driver.until(lambda number=number: player.number == number)
        seconds.append(driver.seconds)
    print(f"seek: median {1000 * statistics.median(seconds):.0f} ms, longest {1000 * max(seconds):.0f} ms")
    driver.window.close()


if __name__ == "__main__":
    main()
