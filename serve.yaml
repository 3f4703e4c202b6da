# The endpoint on the cluster of cluster.yaml: `serve deploy serve.yaml`. See docs/serve.md.
proxy_location: HeadOnly
http_options:
  host: 0.0.0.0 # the security group limits who gets here, and they need the key
  port: 8000
  request_timeout_s: 600
  # For HTTPS, put these PEM files on the head. Serve reads them only as it first starts.
  # ssl_certfile: /home/ubuntu/tls/certificate.pem
  # ssl_keyfile: /home/ubuntu/tls/key.pem
logging_config:
  enable_access_log: false

applications:
  - name: masm
    route_prefix: /
    import_path: serve_app.deployment:build
    args:
      classifier: s3://CHANGE/classifier
      results: s3://CHANGE/answers
      api_key_file: s3://CHANGE/api-key
      # keys_file: s3://CHANGE/keys # a line NAME = KEY for each clerk
      # review: # results of `masm classify` for the page, by name
      #   nightly: s3://CHANGE/results
      min_replicas: 1
      max_replicas: 16
      gpus_per_replica: 0 # 0.25 puts four replicas on each CUDA worker
