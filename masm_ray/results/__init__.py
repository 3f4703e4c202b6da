"""What is stored: the results folder and the endpoint's journal. Nothing here runs a job."""

from masm_ray.results.reading import read_results, stream_results

__all__ = ["read_results", "stream_results"]
