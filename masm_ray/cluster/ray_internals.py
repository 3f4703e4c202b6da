"""Every use of Ray's private API. Run tests/cluster/test_ray_internals.py after a Ray upgrade."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ray._private import ray_constants, state, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]


def usable_cores() -> int:
    """The cores within a container's limit. Ray's public API tells them only once Ray runs."""
    return int(utils.get_num_cpus())


def autoscaler_limits() -> dict[str, int]:
    """The totals that an autoscaler says it can reach. The public API counts only live nodes."""
    return state.state.get_max_resources_from_cluster_config() or {}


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


def keep_sigint_handler(trainer: Any) -> AbstractContextManager[None]:
    """Stop `trainer.fit` from answering Ctrl-C with exit status 0, for which it has no option."""
    return _replaced(trainer, _register_sigint_handler=_skip)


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
