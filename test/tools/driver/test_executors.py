import multiprocessing

import pytest

from nirkit.tools.cli.optimization import Optimization
from nirkit.tools.driver.cluster import Cluster
from nirkit.tools.driver.executors import InProcess, ProcessPool
from nirkit.tools.driver.frontend import Input
from nirkit.tools.driver.job import Job, Settings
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


def test_a_cluster_survives_a_killed_worker_and_shares_no_files(tmp_path):
    import dask
    from distributed import LocalCluster

    rules = tmp_path / "extra.rules"
    rules.write_bytes(b"+rules")
    settings = Settings(optimization=Optimization(rule_files=[str(rules)]))
    words = [*WORDS[:6], b"die once", *WORDS[6:]]
    # With no failure allowed, Dask gives up on the jobs that merely shared the worker, too.
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
    ):
        executor = Cluster(cluster.scheduler_address)
        found = outcomes(executor, words, str(tmp_path / "died"), settings)
    assert (tmp_path / "died").exists()
    assert [found[word].output for word in words] == [word.upper() + b"+rules" for word in words]
    [read_there] = found[b"a0"].messages
    assert read_there != str(rules)
