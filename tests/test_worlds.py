"""Karel, RobustFill, mazes and apps, a live web app, and a world of one's own."""

import json
import shutil
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gexplore
from gexplore.worlds import app, karel_language, robustfill_language, web
from gexplore.worlds.karel import Karel
from gexplore.worlds.karel_drafts import GridDraft
from gexplore.worlds.karel_language import Grid, Robot
from gexplore.worlds.robustfill import RobustFill

EXAMPLES = Path(__file__).parents[1] / "examples"
SEEDS = st.integers(0, 10**6)
SWEEP = "DEF run m( WHILE c( frontIsClear c) w( move IFELSE c( not c( markersPresent c) c) i( putMarker i) ELSE e( pickMarker e) w) turnLeft m)"  # noqa: E501


def test_karel_runs_a_program_and_a_crash_earns_nothing():
    grid = Grid(2, 5, (0, 0), (0, 1), {(0, 4)}, Counter({(0, 2): 3}))
    robot = Robot(grid, grid.place, grid.facing)
    robot.run(karel_language.parse(SWEEP))
    assert (robot.place, robot.facing) == ((0, 3), karel_language.DIRECTIONS["north"])
    assert grid.markers == {(0, 1): 1, (0, 2): 2, (0, 3): 1}
    world = Karel(SWEEP.replace("turnLeft", "move"), Random(0))
    assert (world.step([grid]), world.count) == (0, 0)


@given(SEEDS)
def test_a_spelt_grid_gives_the_outcomes_that_were_pointed_at(seed):
    rng = Random(seed)
    draft = GridDraft(karel_language.parse(karel_language.generate(rng)))
    while legal := draft.legal():
        draft.push(rng.choice(legal))
    grid = draft.action()
    robot = Robot(grid, grid.place, grid.facing)
    try:
        robot.run(draft.program)
    except karel_language.Crash:
        return
    assert {choice - 1 for choice in draft.choices[:-1]} <= robot.outcomes.keys()
    assert max(grid.rows, grid.columns) <= 16


def test_robustfill_transforms_a_string_and_counts_matches():
    source = "Concat(GetToken(PropCase, -1), ConstStr(','), ToCase(AllCaps, GetUpto('@')), GetFirst(Digit, 2))"  # noqa: E501
    program = robustfill_language.parse(source)
    assert "".join(part.apply("al@Bo Cy 789") for part in program) == "Cy,AL@78"
    world = RobustFill(program, Random(0))
    assert [world.step([text]) for text in ("Ab 1", "@" + "-" * 39 + "12", "1 2")] == [1 / 3] * 3


@given(SEEDS)
def test_a_generated_program_reads_back_and_its_spelt_string_meets_what_was_pointed_at(seed):
    rng = Random(seed)
    program = robustfill_language.generate(rng)
    assert robustfill_language.parse(robustfill_language.written(program)) == program
    draft = (world := RobustFill(program, rng)).observe().lead(0).draft()
    while legal := draft.legal():
        draft.push(rng.choice(legal[:-1] or legal))
    world.step([text := draft.action()])
    assert len(text) <= 40
    assert world.count >= draft.met() > 0


@given(SEEDS)
def test_nothing_of_the_unseen_graph_reaches_a_policy(seed):
    """Rename every screen and hang more behind those not yet seen: the menus stay the same."""

    def menus(screens, start):
        walk = app.Walk(app.App(screens, start, Unshuffled()), len(screens), Random(0))
        policy, seen = walk.heuristic(), []
        for walk.steps_left in range(8, 0, -1):
            menu = (observation := walk.observe()).menu
            seen += [menu.features, menu.categories, menu.progress, menu.places, menu.groups]
            seen += [part for scene in menu.landmarks for part in (scene.features, scene.edges)]
            walk.step(policy.act(observation, 1))
        return seen, set(walk.exits)

    class Unshuffled:
        def sample(self, ways, count):
            return ways

    screens = app.app_like(30, Random(seed))
    before, visited = menus(screens, 0)
    other = {-s: [(-to, look) for to, look in ways if s in visited] for s, ways in screens.items()}
    after, _ = menus(dict(reversed(other.items())) | {name: [] for name in "abc"}, 0)
    assert all(map(np.array_equal, before, after))


@pytest.mark.parametrize(
    ("world", "options", "rival", "margin"),
    [
        ("karel", {"steps": 1}, "random", 2),
        ("robustfill", {"steps": 1}, "random", 1.5),
        ("maze", {}, "heuristic", 1),
        ("app", {}, "heuristic", 1.05),
    ],
)
def test_a_shipped_checkpoint_beats_its_rival(world, options, rival, margin):
    ours, theirs = (
        gexplore.explore(world, episodes=100, policy=policy, **options).mean_coverage
        for policy in ("learned", rival)
    )
    assert ours > margin * theirs


def test_the_command_shows_a_maze_and_keeps_the_contract(command):
    result = command("explore", "maze", "--size", 3, "--steps", 20, "--episodes", 2, "--json", "r")
    assert "()" in result.stdout
    report = json.loads(Path("r").read_text())
    assert (report["policy"], report["episodes"], report["mean_coverage"]) == ("learned", 2, 1)


def test_a_restart_costs_a_step_and_both_recorded_formats_are_read():
    Path("apps/droidbot").mkdir(parents=True)
    Path("apps/a.json").write_text('\ufeff{"start": 5, "edges": [[5, 0, 1], [5, 1, 2]]}', "utf-8")
    taken = [("home", "a", "am start x"), ("a", "b", "Touch 1"), ("a", "c", "Touch 2")]
    taken.append(("c", "home", "am force-stop x"))
    edges = [{"from": a, "to": b, "events": [{"event_str": event}]} for a, b, event in taken]
    Path("apps/droidbot/utg.js").write_text(
        f"var utg = \n{json.dumps({'nodes': [], 'edges': edges})}"
    )
    report = gexplore.explore("app", data="apps", steps=3, policy="heuristic")
    assert (report.episodes, report.growth, report.mean_coverage) == (2, [2, 2, 3], 1)


@pytest.mark.parametrize(
    ("world", "content", "words"),
    [
        ("karel", f"{SWEEP}\r\n\r\nDEF run m( jump m)", "line 3: expected .* found 'jump'"),
        ("karel", "DEF run m( " + "REPEAT R=2 r( " * 60, "line 1: blocks may be nested"),
        ("karel", "DEF run m( move m)", "nothing to cover"),
        ("robustfill", "Concat(GetToken(Word, 9))", "line 1: .* valid index"),
        ("robustfill", "Concat(" + "Trim(" * 500, "line 1: it is not a call"),
        ("app", '{"start": 0, "edges": [[0, 0, 1], [1, 0]]}', r"`edges\[1\]`"),
        ("app", '{"edges": []}', "`start`"),
        ("app", '{"start": 0,\n"edges": [}', "line 2"),
    ],
)
def test_a_malformed_file_is_refused_by_line_or_key(world, content, words):
    Path("data").write_bytes(content.encode())
    with pytest.raises(gexplore.UsageError, match=words):
        gexplore.explore(world, data="data", policy="random")


def test_a_world_of_ones_own_is_trained_and_explored():
    shutil.copy(EXAMPLES / "lock_world.py", "lock.py")
    recipe = gexplore.Recipe(0, 4, 1, 1, programs=30, updates=15)
    gexplore.train("lock.safetensors", recipe, world="lock:WORLD")
    report = gexplore.explore("lock:WORLD", policy="lock.safetensors", episodes=20)
    assert report.mean_coverage == 1


def test_a_live_app_gives_its_errors_with_the_way_to_them(command):
    serving = [sys.executable, EXAMPLES / "web_shop.py", "0"]
    with subprocess.Popen(serving, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as shop:
        url = shop.stdout.readline().decode().strip()
        result = command(
            "explore", "app", "--url", url, "--json", "r", "--graph", "g.svg", "--steps", 45
        )
        shop.kill()
    assert result.returncode == 1, result.stderr
    problems = {p["message"]: p["actions"] for p in json.loads(Path("r").read_text())["problems"]}
    assert problems["500 for POST /order"][-1] == 'fill and submit button "Order"'
    assert problems["reviews is not defined"][-1] == 'click button "Reviews"'
    assert {"/zones", "/tea/#"} <= set(ElementTree.parse("g.svg").getroot().itertext())


def test_a_live_app_cannot_reach_another_origin_by_any_means():
    heard = []

    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.server)
            there = f"127.0.0.1:{other.server_port}"
            self.send_response(302 if self.path == "/away" else 200)
            self.send_header("Location", f"http://{there}/")
            self.end_headers()
            page = f"<!doctype html><img src='http://{there}/'><a href='/away'>Away</a>"
            self.wfile.write(f"{page}<script>new WebSocket('ws://{there}')</script>".encode())

    with HTTPServer(("127.0.0.1", 0), Site) as own, HTTPServer(("127.0.0.1", 0), Site) as other:
        for server in (own, other):
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://127.0.0.1:{own.server_port}/"
        report = gexplore.explore("app", url=url, steps=3, policy="heuristic")
        own.shutdown(), other.shutdown()
    assert set(heard) == {own}
    assert report.blocked == [f"http://127.0.0.1:{other.server_port}"]


def test_an_address_that_is_not_loopback_is_refused_before_a_browser_starts():
    with pytest.raises(gexplore.UsageError, match="--allow-remote"):
        web.check_address("http://shop.invalid/", allow_remote=False)
