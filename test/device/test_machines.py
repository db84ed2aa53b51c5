"""Real firmware behind nginx, while a server and the database that two of them share go down."""

import dataclasses
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from postgres_cluster import Cluster
from support.commands import eventually
from support.nginx import nginx
from support.web import admin
from test_fleet import Fleet, stored_key

BOARDS = 6


def test_boards_join_refill_and_rotate_while_a_server_stops_and_the_database_restarts(
    serve, online, cleanup, tmp_path
):
    cluster = cleanup.enter_context(Cluster())
    first = serve("--registry", cluster.new_database())
    second = serve(state=shutil.copytree(first.state, tmp_path / "second"))
    port = cleanup.enter_context(nginx(tmp_path, (first, second)))
    fleet = Fleet(second)
    line = dataclasses.replace(fleet.invite(uses=BOARDS), port=port)
    boards = [
        online(line, "kem", environment={"mac": f"02:00:00:00:00:{number:02x}"})
        for number in range(BOARDS)
    ]
    early = boards[:-2]
    outcomes = []

    def refills(board):
        outcomes.append(status := board.refill(32))
        return status == "ok"

    def refill_until_its_key_is_not(board, key):
        eventually(lambda: refills(board) and stored_key(board) != key)

    def rows():
        return [row for row in json.loads(fleet.run("devices", "--json")) if row["mode"] == "key"]

    with ThreadPoolExecutor(BOARDS) as pool:
        list(pool.map(refill_until_its_key_is_not, early, [None] * len(early)))
        eventually(
            lambda: (
                all(map(refills, early))
                and all(server.metric("refills_total") for server in (first, second))
            )
        )
        first_keys = [stored_key(board) for board in early]

        fleet.run("rotate", "--all")
        cluster.stop()
        work = [
            pool.submit(refill_until_its_key_is_not, board, key)
            for board, key in zip(boards[1:], [*first_keys[1:], None, None], strict=True)
        ]
        eventually(lambda: admin(second, "/ready")[0] == 503)
        first.stop()
        eventually(lambda: refills(early[0]))
        assert stored_key(early[0]) == first_keys[0] and not any(each.done() for each in work)
        cluster.start()
        for each in work:
            each.result()

    eventually(lambda: all(map(refills, boards)) and not any(row["not_rotated"] for row in rows()))
    assert not set(first_keys) & {stored_key(board) for board in boards}
    assert sorted(board.name().name for board in boards) == [row["name"] for row in rows()]
    assert {(row["keys"], row["likely_clone"]) for row in rows()} == {(1, False)}
    assert not [status for status in outcomes if "unknown" in status]
    assert f"{BOARDS} of {BOARDS} used" in fleet.run("devices")
    assert admin(second, "/ready")[0] == 200
