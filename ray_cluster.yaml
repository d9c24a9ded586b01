# A Ray cluster for Lowtide on Linux machines that you already have. Fill in the addresses and
# the user, then, in the checkout: make a wheel, and `lowtide ray up ray_cluster.yaml`.
# See docs/guides/cluster.md.
cluster_name: lowtide

# `ray up` copies your token to every node. Ray does not encrypt, so use a private network.
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: lowtide

# Every node must run the same Lowtide as the gateways, so all install one wheel.
file_mounts:
  ~/lowtide-dist: ./dist

setup_commands:
  - test -d ~/lowtide-venv || python3 -m venv ~/lowtide-venv
  - ~/lowtide-venv/bin/pip install "$(ls -t ~/lowtide-dist/lowtide-*.whl | head -1)[cluster]"
  # Once more, since pip takes a new build with the same release number for the old one.
  - ~/lowtide-venv/bin/pip install --force-reinstall --no-deps "$(ls -t ~/lowtide-dist/lowtide-*.whl | head -1)"
  # `ray down` and `ray exec` look for Ray on the PATH of a login shell.
  - grep -q lowtide-venv ~/.profile || echo 'PATH=$HOME/lowtide-venv/bin:$PATH' >> ~/.profile

# `lowtide ray` is Ray's command line with its usage reports and cloud metadata requests off.
head_start_ray_commands:
  - ~/lowtide-venv/bin/lowtide ray stop
  - >-
    ~/lowtide-venv/bin/lowtide ray start --head --port=6380 --object-store-memory=200000000
    --autoscaling-config=$HOME/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - ~/lowtide-venv/bin/lowtide ray stop
  - ~/lowtide-venv/bin/lowtide ray start --address=$RAY_HEAD_IP:6380 --object-store-memory=200000000
