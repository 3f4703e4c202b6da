# A CPU head and autoscaled CUDA workers on AWS. docs/cluster.md goes from here to a model in S3.
# Replace each value marked CHANGE with an output of the stack in deploy/aws.yaml.
cluster_name: masm-ray
max_workers: 8
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true # no node has a public address
  cache_stopped_nodes: false # a stopped node's disk would keep what it held

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      <<: &every_node
        ImageId: ami-00000000000000000 # CHANGE: Image
        # Without a group of its own, Ray would make one with SSH open to the world.
        SecurityGroupIds: [sg-00000000000000000] # CHANGE: SecurityGroup
        SubnetIds: [subnet-00000000000000000] # CHANGE: Subnet
        MetadataOptions: { HttpTokens: required }
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: { VolumeSize: 200, VolumeType: gp3, Encrypted: true }
      InstanceType: m7i.2xlarge
      # Without a profile of its own, Ray would give the head all of EC2 and S3.
      IamInstanceProfile: { Name: masm-ray-head }
  cuda_worker:
    min_workers: 0
    max_workers: 8
    resources: { CPU: 8, GPU: 1 }
    node_config:
      <<: *every_node
      InstanceType: g6.2xlarge # one L4, which has bfloat16
      IamInstanceProfile: { Name: masm-ray-worker }

# Not the whole clone: Ray hashes every file of a mount, whatever rsync leaves out, such as .venv.
file_mounts:
  ~/masm-ray/masm_ray: masm_ray
  ~/masm-ray/serve_app: serve_app
  ~/masm-ray/jobs: jobs
  ~/masm-ray/examples: examples
  ~/masm-ray/pyproject.toml: pyproject.toml
  ~/masm-ray/constraints.txt: constraints.txt
  ~/masm-ray/README.md: README.md
  ~/masm-ray/serve.yaml: serve.yaml
  ~/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: ["**/__pycache__"]

setup_commands:
  - chmod 600 ~/.ray/auth_token
  # At boot, automatic updates hold apt's locks, and `apt-get update` has no option to wait.
  - >-
    for attempt in $(seq 60); do
    sudo apt-get update -qq && sudo apt-get install -y -qq python3-venv g++ && exit 0;
    sleep 10; done; exit 1
  # The image's Python is too old. One release of uv gives every node the same one, as Ray needs.
  - test -x ~/uv/bin/uv || (python3 -m venv ~/uv && ~/uv/bin/pip install --quiet uv==0.14.0)
  - test -x ~/venv/bin/pip || (cd ~/masm-ray && ~/uv/bin/uv venv --quiet --seed ~/venv)
  - cd ~/masm-ray && ~/venv/bin/pip install --quiet --constraint constraints.txt --editable .
  - >-
    grep -q RAY_AUTH_MODE ~/.bashrc ||
    echo 'export PATH=~/venv/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
    RAY_USAGE_STATS_REPORT_URL=disabled
    RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=serve_app.guards.proxy_middleware
    RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD=0 RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP=0
    RAY_SERVE_HANDLE_AUTOSCALING_METRIC_PUSH_INTERVAL_S=2' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

# A job starts in the folder where Ray did, which is how `jobs/train.py` is found.
# `ray up` exports OMP_NUM_THREADS=1. Without it, Ray gives a process a thread for each of its CPUs.
head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; unset OMP_NUM_THREADS; cd ~/masm-ray &&
    RAY_AUTH_MODE=token ray start --head --port=6379
    --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1
    --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; unset OMP_NUM_THREADS; cd ~/masm-ray &&
    RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
