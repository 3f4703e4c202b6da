"""Download the two default encoders, so that the demo and the tests run offline."""

from masm_ray.encoders.hub import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, fetch_encoder

for name in (ENGLISH_ENCODER, MULTILINGUAL_ENCODER):
    print(f"Fetching {name}", flush=True)
    fetch_encoder(name)
