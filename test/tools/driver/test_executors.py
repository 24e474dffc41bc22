import multiprocessing
import os
import sys

import pytest

from nirkit.ir.errors import NirError
from nirkit.tools.driver.cluster import Cluster
from nirkit.tools.driver.executors import InProcess, ProcessPool
from nirkit.tools.driver.frontend import Input
from nirkit.tools.driver.job import Job, Outcome, Settings
from nirkit.tools.driver.optimization import Optimization
from support.mock_work import shout_or_die

WORDS = [b"a%d" % number for number in range(12)]
PLAIN = Settings()


def jobs(words, output="", settings=PLAIN):
    return (Job(Input(f"{word.decode()}.nir", word), output, settings) for word in words)


def outcomes(executor, *arguments):
    return {
        job.source.data: outcome for job, outcome in executor.run(shout_or_die, jobs(*arguments))
    }


@pytest.mark.parametrize("executor", [InProcess(), ProcessPool(2)])
def test_jobs_are_taken_only_as_needed(executor):
    waiting = jobs(WORDS)
    finished = executor.run(shout_or_die, waiting)
    job, outcome = next(finished)
    finished.close()
    assert outcome.output == job.source.data.upper()
    assert len(list(waiting)) >= len(WORDS) - 4
    assert not multiprocessing.active_children()


def test_a_dead_worker_costs_only_its_own_shader():
    found = outcomes(ProcessPool(2), [b"die", *WORDS[:6], b"die", b"die", *WORDS[6:]])
    assert [found[word].output for word in WORDS] == [word.upper() for word in WORDS]
    assert found[b"die"].output is None
    assert found[b"die"].messages == [
        "die.nir: error: the process that was compiling this died (Killed)"
    ]


def test_a_death_inside_a_large_batch_spares_the_rest_of_it():
    words = [b"b%d" % number for number in range(200)]
    finished = ProcessPool(2).run(shout_or_die, jobs([*words[:150], b"die", *words[150:]]))
    found = sorted((job.source.data, outcome.output) for job, outcome in finished)
    assert found == sorted([(b"die", None), *((word, word.upper()) for word in words)])


def test_jobs_that_a_slow_one_held_up_are_each_done_once():
    words = [b"b%d" % number for number in range(60)]
    words[40] = b"slow"
    finished = ProcessPool(2).run(shout_or_die, jobs(words))
    assert sorted(outcome.output for _, outcome in finished) == sorted(map(bytes.upper, words))


def test_dead_workers_leave_no_descriptors_open():
    finished = ProcessPool(2).run(shout_or_die, jobs([b"die"] * 40))
    open_at_each = [len(os.listdir("/dev/fd")) for _ in finished]
    assert len(open_at_each) == 40 and max(open_at_each) <= open_at_each[0] + 6


def test_what_a_worker_prints_is_not_lost(tmp_path, monkeypatch):
    def talk(job):
        print(job.source.path)
        return Outcome(b"")

    with open(tmp_path / "said", "w") as buffered:
        monkeypatch.setattr(sys, "stdout", buffered)
        list(ProcessPool(2).run(talk, jobs(WORDS)))
    assert len((tmp_path / "said").read_text().split()) == len(WORDS)


def local_cluster(**settings):
    from distributed import LocalCluster

    return LocalCluster(
        threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **settings
    )


@pytest.mark.parametrize("lost, message", [("workers", "has no workers"), ("all", "has gone away")])
def test_a_cluster_that_goes_away_is_not_waited_for(lost, message):
    with local_cluster(n_workers=1, processes=False, protocol="tcp") as cluster:
        finished = Cluster(cluster.scheduler_address, patience=2).run(shout_or_die, jobs(WORDS))
        next(finished)
        if lost == "workers":
            cluster.scale(0)
            cluster.sync(cluster._correct_state)
        else:
            cluster.close()
        with pytest.raises(NirError, match=message):
            list(finished)


def test_a_cluster_survives_a_killed_worker_and_shares_no_files(tmp_path):
    import dask

    rules = tmp_path / "extra.rules"
    rules.write_bytes(b"+rules")
    settings = Settings(optimization=Optimization(rule_files=[str(rules)]))
    words = [*WORDS[:6], b"die once", *WORDS[6:]]
    # With no failure allowed, Dask gives up on the jobs that merely shared the worker, too.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        local_cluster(n_workers=2) as cluster,
    ):
        executor = Cluster(cluster.scheduler_address)
        found = outcomes(executor, words, str(tmp_path / "died"), settings)
        [(_, read_there)] = executor.run(
            lambda job: Outcome(job.settings.files()[0]), jobs([b"a"], "", settings)
        )
    assert (tmp_path / "died").exists()
    assert [found[word].output for word in words] == [word.upper() + b"+rules" for word in words]
    assert read_there.output != str(rules)
    assert found[b"a0"].messages == [str(rules)]  # but a diagnostic names the user's file
