"""The background refill, several servers, several tasks and the strict policy."""

import threading

from link import DOWN
from support.commands import eventually


def test_loop_refills_at_once_and_then_by_interval(online, credentials):
    board = online(credentials)
    assert board.loop(20000, 1).results == "ok|"
    assert board.loop(200, 1).results == ""
    assert board.policy(300, 0, 64) == "ok"
    assert board.loop(20000, 1).results == "ok|"


def test_loop_refills_by_bytes_drawn(online, server):
    board = online(server.enroll())
    assert board.policy(0, 100, 48) == "ok"
    assert board.loop(20000, 1).results == "ok|"
    board.random(99)
    assert board.loop(100, 1).results == ""
    board.random(1)
    assert board.loop(20000, 1).results == "ok|"
    assert board.statistics().direct == 96
    assert board.policy(0, 0, 2000).startswith("bad size")


def test_loop_never_waits_for_the_network(online, server, link):
    link.script = lambda _: []
    board = online(link.carry(server.enroll()), timeout=1000000)
    # If a call waited, it would wait for the whole timeout, and the board would count as hung.
    assert board.loop(300, 1).calls == 300
    assert link.seen
    link.lose()
    assert board.loop(20000, 1).results == "ok|"


def test_loop_backs_off_after_a_failure(online, serve):
    board = online(serve().enroll("--path", "direct"))
    assert board.loop(20000, 1).results.startswith("no direct entropy")
    assert board.loop(20, 1).results == ""
    assert board.statistics().failures == 1


def test_a_handler_that_refills_again_neither_nests_nor_runs_for_ever(boot, server):
    board = boot()
    board.begin(server.enroll())
    reply = board.refill_with_retries()
    assert (reply.deepest, reply.calls) == (1, 16)
    board.wifi()
    assert board.refill_with_retries().calls == 17


def wake(board, credentials, seconds, interval=0, drawn=0):
    """Sleeps, and starts as a sketch would. Gives whether that made a refill."""
    board.sleep_for(seconds)
    board.wifi()
    assert board.begin(credentials) == board.policy(interval, drawn, 32) == "ok"
    due = board.due().due
    assert board.loop(400_000 if due else 20, 1).results == "ok|" * due
    return due


def test_a_daily_policy_counts_the_time_asleep(boot, server):
    board, credentials = boot(hurry=1), server.enroll()
    refilled = [wake(board, credentials, 5 * 3600, interval=86_400_000) for _ in range(11)]
    assert refilled == [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1]
    board.restart()
    board.begin(credentials)
    assert board.due().due


def test_a_policy_by_bytes_counts_over_deep_sleep(boot, server):
    board, credentials = boot(hurry=1), server.enroll()
    refilled = []
    for _ in range(5):
        refilled.append(wake(board, credentials, 1, drawn=100))
        board.random(40)
    assert refilled == [1, 0, 0, 1, 0]


def test_a_rarely_called_loop_still_finishes(online, server):
    board = online(server.enroll("--mode", "certificate"), timeout=2400)
    assert board.loop(8, 900).results == "ok|"


def test_refill_takes_over_from_loop(online, credentials):
    board = online(credentials)
    assert board.loop(1, 0).results == ""
    assert board.refill(64) == "ok"
    assert board.loop(50, 1).results == ""


def two_servers(online, server, make_link, **settings):
    links = [make_link(server.coaps_port) for _ in range(2)]
    board = online(links[0].carry(server.enroll()), timeout=3000, **settings)
    assert board.add_server(links[1].carry(server.enroll("--mode", "certificate"))) == "ok"
    return board, links


def test_failover_stays_with_the_server_that_works(online, server, make_link):
    board, links = two_servers(online, server, make_link)
    assert board.refill(32) == "ok"
    assert links[1].seen == []
    links[0].script = lambda _: []
    assert board.refill(32) == "ok"
    assert board.statistics().server == 1
    links[0].lose()
    assert board.refill(32) == "ok"
    assert links[0].seen == []
    links[1].script = lambda _: []
    assert board.refill(32) == "ok"
    assert board.statistics().server == 0


def test_mixing_asks_every_server_and_reports_a_missing_one(online, server, make_link):
    board, links = two_servers(online, server, make_link, mix_all=1)
    assert board.refill(40) == "ok"
    assert board.statistics().direct == 80
    links[0].script = lambda _: []
    assert board.refill(40).startswith("no answer")
    assert board.statistics().direct == 120


def test_four_servers_at_most(online, server):
    board = online(credentials := server.enroll())
    assert [board.add_server(credentials) for _ in range(3)] == ["ok"] * 3
    assert board.add_server(credentials).startswith("too many servers")


def test_the_strict_policy(online, server):
    board = online(server.enroll("--path", "mixed"), strict=1500)
    assert board.refusal().startswith("no recent direct entropy")
    assert board.wolfcrypt().error != 0
    assert board.refill(16) == "ok"
    assert not board.ready().ready
    assert board.refill(16) == "ok"
    assert board.random() != bytes(32)
    eventually(lambda: not board.ready().ready)
    assert board.loop(20000, 1).results == "ok|"
    assert board.ready().ready


def test_old_direct_bytes_do_not_add_up_to_fresh_ones(online, server):
    board = online(server.enroll(), strict=1500)
    assert board.refill(31) == "ok"
    board.pause(1600)
    assert board.refill(1) == "ok"
    assert board.refusal().startswith("no recent direct entropy")
    assert board.policy(1, 0, 1) == "ok"
    assert board.loop(20000, 1).results == "ok|"
    assert board.statistics().direct == 64


def test_tasks_draw_while_a_refill_waits(online, server, link):
    """Under ThreadSanitizer, which fails the board's exit if it saw a race."""
    board = online(link.carry(server.enroll()), build="threads", timeout=60000)
    release = threading.Event()
    link.script = lambda d: [d.data] if d.direction != DOWN or release.is_set() else []
    assert board.policy(20, 0, 32) == "ok"
    board.send("refill_among_tasks")
    assert board.reply().drawing  # the tasks have drawn 300 times while the server stays unheard
    release.set()
    result = board.reply()
    assert (result.status, result.repeats) == ("ok", 0)
