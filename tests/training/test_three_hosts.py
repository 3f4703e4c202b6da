"""Training on hosts that share no folder, with the data and the model on the driver's disk."""

import pytest

from tests.hosts import RAY_ADDRESS, SCRIPTS, RayCluster, bridge

pytestmark = pytest.mark.soak


def test_workers_on_other_hosts_checkpoint_to_a_folder_that_only_the_driver_has(
    toy, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "eth0")  # an offline test run sets it to loopback
    with bridge(), RayCluster(tmp_path) as cluster:
        for name in ("data.jsonl", "words.vec"):
            with (toy / name).open() as file:
                assert cluster.head.start("cp", "/dev/stdin", name, stdin=file).wait() == 0
        run = cluster.head.start(
            *(SCRIPTS / "masm", "train", "data.jsonl", "--out=model", f"--address={RAY_ADDRESS}"),
            *("--method=proto", "--vectors=words.vec", "--workers=2", "--max-steps=20"),
            *("--set=validate_every=10", "--set=validation_episodes=10"),
        )
        assert run.wait(900) == 0
        cluster.head.run("grep", "-q", "^20,", "model/_training/curves.csv")
        for worker in cluster.workers:
            worker.run("test", "!", "-e", "model")
