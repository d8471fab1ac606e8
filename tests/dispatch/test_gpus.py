"""Tasks keep to the GPUs that their worker was given. The devices here are plain files."""
import os

import pytest

from harness.cluster import Cluster

MASKS = "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"
SHOW = "echo " + " ".join(f"${{{mask}-unset}}" for mask in MASKS)


def cluster_with(host, *options, **masks):
    cluster = Cluster(host)
    cluster.start_dispatcher(metrics=False)
    cluster.start_worker("n", None, *options, slots=2, env={**os.environ, **masks})
    return cluster


def seen(cluster, *options, **masks):
    return cluster.vagus("do", *options, "sh", "-c", SHOW, env=masks).stdout.split()


@pytest.mark.parametrize("mask", ["4,6", "GPU-0f3a,MIG-77c1"])
def test_tasks_get_nvidia_gpus_out_of_the_workers_list(local, mask):
    cluster = cluster_with(local, CUDA_VISIBLE_DEVICES=mask)
    result = cluster.vagus("launch", "-n", 2, "--use", "gpu=1", "printenv", MASKS[0])
    assert sorted(result.stdout.split()) == mask.split(",")
    assert seen(cluster, "--use", "gpu=2", CUDA_VISIBLE_DEVICES="0")[0] == mask
    assert cluster.vagus("do", "--use", "gpu=3", "true", check=False).returncode == 2


def test_a_task_that_asks_for_none_cannot_be_led_outside_the_list(local):
    cluster = cluster_with(local, CUDA_VISIBLE_DEVICES="4,6")
    assert seen(cluster)[0] == "4,6"
    assert seen(cluster, CUDA_VISIBLE_DEVICES="0,6")[0] == "6"


@pytest.mark.parametrize("masks, first", [
    ({"ROCR_VISIBLE_DEVICES": "4,6"}, "4"),
    ({"HIP_VISIBLE_DEVICES": "5,7"}, "5"),
    ({"ROCR_VISIBLE_DEVICES": "4,6,7", "HIP_VISIBLE_DEVICES": "2,1"}, "7")])
def test_amds_other_masks_count_within_the_first(local, masks, first):
    cluster = cluster_with(local, **masks)
    assert seen(cluster, "--use", "gpu=1", HIP_VISIBLE_DEVICES="3") == ["0", first, "0"]


def test_a_worker_cannot_offer_more_than_its_list(local):
    with pytest.raises(AssertionError, match="gpu=3 is more than the 2 that CUDA_VISIBLE_DEVICES"):
        cluster_with(local, "--resource", "gpu=3", CUDA_VISIBLE_DEVICES="4,6")


def test_join_finds_the_machines_gpus(network):
    cluster = Cluster(network.add("head")).up("--nodes", 0)
    node = network.add("n")
    node.run("sh", "-ec", """
        mkdir dev
        mount -t tmpfs tmpfs dev
        for name in null urandom; do touch dev/$name; mount --bind /dev/$name dev/$name; done
        mkdir dev/shm
        touch dev/nvidia0 dev/nvidia1 dev/nvidia2 dev/nvidiactl dev/nvidia-uvm
        mount --rbind dev /dev""")
    cluster.join("n", node)
    assert seen(cluster, "--use", "gpu=3")[0] == "0,1,2"
    assert cluster.vagus("do", "--use", "gpu=4", "true", check=False).returncode == 2
