"""Every use of Ray's private API. Run tests/cluster/test_ray_internals.py after a Ray upgrade."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from types import SimpleNamespace
from typing import Any

import psutil
import ray
from ray._private import gcs_utils, ray_constants, state, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.autoscaler.v2.sdk import get_cluster_resource_state
from ray.core.generated import common_pb2, gcs_pb2, gcs_service_pb2, gcs_service_pb2_grpc
from ray.util.placement_group import PlacementGroup, remove_placement_group

_SECONDS_TO_ABORT = 5


def usable_cores() -> int:
    """The cores within a container's limit. Ray's public API tells them only once Ray runs."""
    return int(utils.get_num_cpus())


def free_resources() -> dict[str, dict[str, float]]:
    """What each node has unreserved, by its id. The public API gives only the cluster's sum."""
    free: dict[str, dict[str, float]] = state.available_resources_per_node()
    return free


def autoscaling_config_file() -> str | None:
    """The file that this cluster's autoscaler follows. Call it on the head node.

    Neither version of the autoscaler publishes its node types, but each names the file on its
    command line.
    """
    session = ray.get_runtime_context().get_session_name()
    for process in psutil.process_iter(["cmdline", "cwd"]):
        options = dict(word.partition("=")[::2] for word in process.info["cmdline"] or [])
        file = options.get("--autoscaling-config")
        if file and session in options.get("--logs-dir", ""):
            return os.path.join(process.info["cwd"] or "", os.path.expanduser(file))
    return None


def kuberay_autoscaling_config(name: str, namespace: str) -> dict[str, Any] | None:
    """What KubeRay's autoscaler makes of the RayCluster, read with the head pod's own account."""
    from ray.autoscaler._private.kuberay import autoscaling_config, node_provider

    cluster = node_provider.KubernetesHttpApiClient(namespace).get(f"rayclusters/{name}")
    if not cluster["spec"].get("enableInTreeAutoscaling"):
        return None
    return autoscaling_config._derive_autoscaling_config_from_ray_cr(cluster)


def pending_placement_groups() -> list[list[dict[str, float]]]:
    """The bundles of each placement group of this job that Ray has yet to place."""
    return [
        [dict(bundle.unit_resources) for bundle in group.bundles if not bundle.node_id]
        for group in _placement_groups()
        if group.state in (group.PENDING, group.RESCHEDULING)
    ]


def actor_requests(*states: str) -> list[dict[str, float]]:
    """What each of this job's actors in these states asks for."""
    accessor = state.state._connect_and_get_accessor()
    rows = (row for each in states for row in accessor.get_actor_table(_job_id(), each))
    return [dict(gcs_pb2.ActorTableData.FromString(row).required_resources) for row in rows]


def task_requests(task_state: str) -> list[dict[str, float]]:
    """What each of this job's tasks in this state asks for. The state API needs a dashboard."""
    request = gcs_service_pb2.GetTaskEventsRequest()
    request.filters.job_filters.add(job_id=_job_id().binary())
    request.filters.state_filters.add(state=task_state)
    with gcs_utils.create_gcs_channel(ray.get_runtime_context().gcs_address) as channel:
        service = gcs_service_pb2_grpc.TaskInfoGcsServiceStub(channel)
        tasks = [event.task_info for event in service.GetTaskEvents(request).events_by_task]
    return [dict(task.required_resources) for task in tasks if task.type == common_pb2.NORMAL_TASK]


def unplaced_requests() -> list[dict[str, float]]:
    """Each kind of request, from any job, that no node has granted yet."""
    client = ray.get_runtime_context().worker.gcs_client
    pending = get_cluster_resource_state(client).pending_resource_requests
    return [dict(each.request.resources_bundle) for each in pending]


def data_without_autoscaling() -> AbstractContextManager[None]:
    """Let a Ray Data pipeline that starts inside the block run as many tasks as its steps allow.

    Its own autoscaler, which has no off switch, asks for a node more than it will use. Without it,
    only tasks and actors that find no room make the cluster grow.
    """
    from ray.data import ExecutionResources
    from ray.data._internal.execution import streaming_executor

    plenty = ExecutionResources(cpu=1e6, gpu=1e6, object_store_memory=1e18, memory=1e18)
    passive = SimpleNamespace(
        try_trigger_scaling=_skip, on_executor_shutdown=_skip, get_total_resources=lambda: plenty
    )
    return _replaced(streaming_executor, create_cluster_autoscaler=lambda *a, **k: passive)


def no_spilling_options() -> dict[str, Any]:
    """Options for `ray.init`, whose public ones can move object spilling but not turn it off."""
    return {"_system_config": {"automatic_object_spilling_enabled": False}}


def forget_auth_token() -> None:
    """Make Ray read RAY_AUTH_TOKEN again. It caches the token, even across `ray.shutdown`."""
    AuthenticationTokenLoader.instance().reset_cache()


def loopback_address() -> AbstractContextManager[None]:
    """Give a new node the address 127.0.0.1. Ray reads the variable for this only on import."""
    return _replaced(ray_constants, ENABLE_RAY_CLUSTER=False)


def without_helper_processes() -> AbstractContextManager[None]:
    """Leave out three processes that `ray.init` has no option to leave out.

    The API server asks the cloud metadata services who hosts it, even with the dashboard and usage
    statistics off. The monitors, for the autoscaler and for logs, cost start-up time and memory.
    """
    return _replaced(Node, start_api_server=_skip, start_monitor=_skip, start_log_monitor=_skip)


@contextmanager
def keep_sigterm_handler() -> Iterator[None]:
    """Stop `ray.init` from making SIGTERM print a native stack trace and give a misleading status.

    Restoring the program's handler afterwards would miss a signal sent while Ray starts.
    """
    with (
        _replaced(ray_constants, RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True),
        _replaced(utils, set_sigterm_handler=_skip),
    ):
        yield


@contextmanager
def aborted_by_errors(trainer: Any) -> Iterator[None]:
    """Abort the run if an error or Ctrl-C ends `trainer.fit`, and let that error through.

    Ray Train would answer Ctrl-C with exit status 0, and after an error would go on asking for
    workers. The method that sets its handler is also the only one to be handed the controller.
    """
    controllers: list[Any] = []
    try:
        with _replaced(trainer, _register_sigint_handler=controllers.append):
            yield
    except BaseException:
        for controller in controllers:
            ray.wait([controller.abort.remote()], timeout=_SECONDS_TO_ABORT)
            ray.kill(controller)  # while it waits for workers, it takes no calls
            for group in _placement_groups():  # one that is pending outlives its creator
                if group.creator_actor_id == controller._actor_id.binary():
                    group_id = ray.PlacementGroupID(group.placement_group_id)
                    remove_placement_group(PlacementGroup(group_id))
        raise


def has_dashboard() -> bool:
    return bool(ray.get_runtime_context().worker.node.address_info["webui_url"])


def _placement_groups() -> list[Any]:
    """Those of this job."""
    table = state.state._connect_and_get_accessor().get_placement_group_table()
    groups = map(gcs_pb2.PlacementGroupTableData.FromString, table)
    return [group for group in groups if group.creator_job_id == _job_id().binary()]


def _job_id() -> Any:
    return ray.JobID.from_hex(ray.get_runtime_context().get_job_id())


@contextmanager
def _replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    """An attribute that Ray has renamed raises an error, so no replacement is silently ignored."""
    originals = {name: getattr(owner, name) for name in attributes}
    try:
        for name, value in attributes.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in originals.items():
            setattr(owner, name, value)


def _skip(*args: Any, **kwargs: Any) -> None:
    pass
