"""A real one-node Kubernetes, inside network, mount and process namespaces that its caller has made."""

import json
import os
import secrets
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

NODE = "10.88.0.1"
PODS = "10.88.0.0/24"
SERVICES = "10.89.0.0/24"
# The kubelet sets these for the whole machine. It gets files in their place.
KERNEL_SETTINGS = (
    "vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops"
    " kernel/keys/root_maxkeys kernel/keys/root_maxbytes"
)


def run(command: str, *more: str | Path, stdin: str = "") -> str:
    """`command` is split at spaces, and `more` is not."""
    done = subprocess.run([*command.split(), *more], input=stdin, text=True, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def eventually(what: str, condition: Callable[[], object], patience: float = 240) -> None:
    deadline, last = time.monotonic() + patience, ""
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except (RuntimeError, OSError) as error:
            last = str(error)
        time.sleep(1)
    raise RuntimeError(f"gave up waiting for {what}. {last}")


def apply(manifest: dict[str, Any]) -> None:
    run("kubectl apply -f -", stdin=json.dumps(manifest))


def start(name: str, arguments: str) -> None:
    """The program ends with the process namespace. Its log is in the current folder."""
    with Path(f"{name}.log").open("wb") as log:
        subprocess.Popen([name, *arguments.split()], stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def write(name: str, content: str | dict[str, Any]) -> Path:
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def start_cluster(images: list[str]) -> None:
    run("docker save --output images.tar", *images)
    isolate()
    start_control_plane()
    start_node()
    eventually("the node", lambda: run("kubectl wait --for=condition=Ready node/node"))


def isolate() -> None:
    for folder in ("/run", "/var/lib", "/var/log", "/usr/libexec"):
        run("mount -t tmpfs tmpfs", folder)
    for setting in KERNEL_SETTINGS.split():
        real = Path("/proc/sys", setting)
        run("mount --bind", write(f"kernel/{setting}", real.read_text()), real)
    run("mount --make-rshared /")
    run("hostname node")
    run("ip link set lo up")
    run("ip link add pods up type bridge")
    run(f"ip address add {NODE}/24 dev pods")
    run("ip route add default dev pods")


def start_control_plane() -> None:
    token = secrets.token_hex(16)
    write("tokens.csv", f"{token},admin,admin,system:masters")
    run("openssl genrsa -out accounts.key 2048")
    config = write("kubeconfig", "")
    config.chmod(0o600)
    os.environ["KUBECONFIG"] = str(config)
    run(f"kubectl config set-cluster test --server=https://{NODE}:6443 --insecure-skip-tls-verify")
    run(f"kubectl config set-credentials test --token={token}")
    run("kubectl config set-context test --cluster=test --user=test")
    run("kubectl config use-context test")

    start("etcd", "--data-dir /var/lib/etcd")
    start(
        "kube-apiserver",
        f"--etcd-servers=http://127.0.0.1:2379 --cert-dir=certificates --advertise-address={NODE}"
        f" --token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range={SERVICES}"
        " --service-account-issuer=https://node --service-account-key-file=accounts.key"
        " --service-account-signing-key-file=accounts.key --kubelet-preferred-address-types=InternalIP",
    )
    eventually("the API server", lambda: run("kubectl get --raw /readyz"))
    for program in ("kube-controller-manager", "kube-scheduler"):
        start(program, "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0")


def start_node() -> None:
    bridge = {"type": "bridge", "bridge": "pods", "isDefaultGateway": True, "hairpinMode": True}
    network = {"ipam": {"type": "host-local", "subnet": PODS}, **bridge}
    networks = write(
        "cni/pods.conflist", {"cniVersion": "0.4.0", "name": "pods", "plugins": [network]}
    ).parent
    write(
        "containerd.toml",
        f"""
        version = 2
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "heptad-test/pause"
        restrict_oom_score_adj = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{networks}" }}
        """,
    )
    start("containerd", "--config containerd.toml")
    eventually("the images", lambda: run("ctr --namespace k8s.io images import images.tar"))
    Path("images.tar").unlink()

    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [NODE],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "syncFrequency": "5s",
    }
    start("kubelet", f"--kubeconfig=kubeconfig --node-ip={NODE} --config={write('kubelet.json', kubelet)}")
    start(
        "kube-proxy",
        "--kubeconfig=kubeconfig --masquerade-all --conntrack-max-per-core=0"
        " --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0",
    )
    write("Corefile", ". {\n kubernetes cluster.local {\n kubeconfig kubeconfig test\n ttl 1\n }\n}")
    start("coredns", "-conf Corefile")
