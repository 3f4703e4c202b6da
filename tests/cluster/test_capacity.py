"""What can be added, as read from a configuration. test_waiting.py has the real autoscaler."""

import pytest
import requests
from ray.autoscaler._private.kuberay.node_provider import KubernetesHttpApiClient

from masm_ray.cluster import node_types
from masm_ray.cluster.capacity import fits, room_for
from masm_ray.cluster.node_types import addable_nodes

SMALL, CARD = {"CPU": 4}, {"CPU": 8, "GPU": 1}


def config(max_workers):
    types = {
        "head": {"resources": SMALL},
        "cpu": {"resources": SMALL, "max_workers": 3},
        "gpu": {"resources": CARD, "max_workers": 2},
    }
    return {"max_workers": max_workers, "head_node_type": "head", "available_node_types": types}


def test_live_workers_count_against_their_type_and_against_the_whole_cluster():
    assert addable_nodes(config(5), []) == [SMALL] * 3 + [CARD] * 2
    assert addable_nodes(config(5), [CARD | {"memory": 1e9}]) == [SMALL] * 3 + [CARD]
    assert addable_nodes(config(3), [SMALL, SMALL]) == [SMALL, CARD]
    assert addable_nodes(config(2), [SMALL, SMALL]) == []


def test_a_bundle_must_fit_on_one_node():
    assert room_for({"CPU": 3, "GPU": 0}, [SMALL, SMALL]) == 2
    assert room_for({"GPU": 0.1}, [{"GPU": 0.3}]) == 3
    assert not fits([{"CPU": 5}], [SMALL, SMALL])
    assert not fits([CARD, CARD], [CARD, SMALL])
    assert fits([SMALL, CARD, {}], [CARD, SMALL])


def group(limits, **fields):
    return {"template": {"spec": {"containers": [{"resources": {"limits": limits}}]}}} | fields


@pytest.mark.parametrize("answer", ["autoscaling", "fixed", "forbidden"])
def test_under_kuberay_the_node_types_are_those_of_the_raycluster(answer, tmp_path, monkeypatch):
    def get(client, path):
        assert (client._namespace, path) == ("court", "rayclusters/masm")
        if answer == "forbidden":
            raise requests.HTTPError("403")
        cards = {"groupName": "cards", "minReplicas": 0, "maxReplicas": 2**31 - 1}
        spec = {
            "enableInTreeAutoscaling": answer == "autoscaling",
            "headGroupSpec": group({"cpu": "4"}),
            "workerGroupSpecs": [group({"cpu": "8", "nvidia.com/gpu": "1"}, **cards)],
        }
        return {"metadata": {"name": "masm", "namespace": "court"}, "spec": spec}

    (tmp_path / "namespace").write_text("court")
    monkeypatch.setattr(KubernetesHttpApiClient, "get", get)
    monkeypatch.setattr(node_types, "_KUBERNETES_NAMESPACE", tmp_path / "namespace")
    monkeypatch.setattr(node_types.ray_internals, "autoscaling_config_file", lambda: None)
    monkeypatch.setenv("RAY_CLUSTER_NAME", "masm")
    found = node_types._read_on_head()
    if answer == "autoscaling":
        assert addable_nodes(found, []) == [CARD] * 1000
    else:
        assert found is None
