"""Installs, upgrades and uninstalls the chart on a real Kubernetes, and passes messages through it.

It needs root and the images of images.sh, and moves into namespaces of its own.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path
from typing import Any

from cluster import apply, eventually, run, start_cluster, write

CHART = Path(__file__).resolve().parents[2] / "helm/heptad"
INSIDE = "--inside-namespaces"
CONFIG = """
sources: { adt: { mllp: { listen: 0.0.0.0:2575 }, order_by: PID-3.1, lanes: 4 } }
links: { archive: { folder: { path: /hl7/out } } }
destinations: { all: { link: archive, match: { MSH-12: 2.30 } } }
"""
IMAGES = {
    "image": {"repository": "heptad-test/heptad", "tag": "latest", "pullPolicy": "IfNotPresent"},
    "postgres": {"image": "heptad-test/base:latest"},
    "nats": {"image": "heptad-test/base:latest"},
}
EVERY_OPTION = {
    "ingest": {"autoscaling": {"mode": "cpu"}},
    "store": {"autoscaling": {"mode": "backlog"}},
    "mllp": {"type": "LoadBalancer", "loadBalancerSourceRanges": ["10.0.0.0/8"]},
    "ingress": {"enabled": True, "host": "heptad.example.org", "tlsSecret": "web"},
    "tls": {"existingSecret": "grpc"},
    "secret": {"existingSecret": "mine"},
    "files": {"wards.csv": "code,name\n"},
    "telemetry": {
        "otlpEndpoint": "http://collector:4318",
        "prometheusUrl": "http://prometheus:9090",
        **{part: {"enabled": True} for part in ("serviceMonitor", "prometheusRule", "dashboards")},
    },
}
OTHERS_KINDS = {
    "ScaledObject": "keda.sh/v1alpha1",
    "ServiceMonitor": "monitoring.coreos.com/v1",
    "PrometheusRule": "monitoring.coreos.com/v1",
}


def helm(command: str, values: dict[str, Any]) -> None:
    run(
        f"helm {command} --timeout 5m",
        CHART,
        "-f",
        write("images.json", IMAGES),
        "-f",
        write("values.json", values),
    )


def get(what: str, path: str) -> str:
    return run(f"kubectl get {what} -o", f"jsonpath={{{path}}}")


def heptad(*arguments: str) -> str:
    return run("kubectl exec deploy/heptad-store -- heptad", *arguments)


def send(control_id: str) -> bool:
    message = f"MSH|^~\\&|TEST||||20260101||ADT^A01|{control_id}|P|2.30\rPID|1||1||TEST^PATIENT\r"
    with socket.create_connection((get("service/heptad-mllp", ".spec.clusterIP"), 2575), 30) as line:
        line.sendall(b"\x0b" + message.encode() + b"\x1c\r")
        return f"MSA|AA|{control_id}" in line.recv(4096).decode()


def pass_message(control_id: str) -> None:
    eventually(f"an ACK for {control_id}", lambda: send(control_id))
    eventually(f"{control_id} in the link's folder", lambda: run(f"grep -r {control_id} volumes/folders/out"))


def prepare_namespace() -> None:
    run("kubectl label namespace default pod-security.kubernetes.io/enforce=restricted")
    for claim in ("data-heptad-postgres-0", "data-heptad-nats-0", "folders"):
        folder = Path("volumes", claim).resolve()
        folder.mkdir(parents=True)
        folder.chmod(0o777)
        spec = {
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "8Gi"},
            "hostPath": {"path": str(folder)},
            "claimRef": {"namespace": "default", "name": claim},
        }
        apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": claim}, "spec": spec})
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "folders"}, "spec": spec}
    )


def life_of_a_release() -> None:
    print("install with the default values, under the restricted profile")
    helm("install heptad --wait", {})
    run("helm test heptad")
    eventually("an ACK", lambda: send("FIRST"))
    passwords = get("secret/heptad-generated", ".data")

    print("upgrade to two of each service, with a folder")
    folders = {"mountPath": "/hl7", "source": {"persistentVolumeClaim": {"claimName": "folders"}}}
    small = {"requests": {"cpu": "10m"}}
    values = {
        "config": CONFIG,
        "volumes": {"folders": folders},
        "defaults": {"replicas": 2, "resources": small},
        "store": {"resources": small},
        "networkPolicy": {"enabled": True},
    }
    helm("upgrade heptad --wait", values)
    assert get("secret/heptad-generated", ".data") == passwords
    pass_message("SECOND")

    print("without Postgres the store is alive but not ready, and intake goes on")
    store = "pods -l app.kubernetes.io/component=store"
    run("kubectl scale statefulset/heptad-postgres --replicas=0")
    eventually(
        "the store not to be ready", lambda: get(store, "..containerStatuses[*].ready") == "false false"
    )
    assert send("THIRD")
    run("kubectl scale statefulset/heptad-postgres --replicas=1")
    pass_message("FOURTH")
    assert get(store, "..containerStatuses[*].restartCount") == "0 0"

    print("uninstall and install again: the messages stay")
    uninstall()
    helm("install heptad --wait", {**values, "defaults": {"replicas": 1}})
    stored = heptad("sql", "SELECT MsgControl FROM HL7_HL7Data")
    assert all(control_id in stored for control_id in ("FIRST", "SECOND", "THIRD", "FOURTH")), stored
    uninstall()


def uninstall() -> None:
    run("helm uninstall heptad")
    eventually("the pods to go", lambda: not get("pods", ".items[*].metadata.name"))


def every_option() -> None:
    print("the API server takes the production values with every option")
    for kind, version in OTHERS_KINDS.items():
        (group, version), plural = version.split("/"), f"{kind.lower()}s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        definition = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
        apply({**definition, "metadata": {"name": f"{plural}.{group}"}, "spec": spec})
    run("kubectl wait --for=condition=Established crd --all")
    # The pods never start, since the Secrets that they name are not there.
    helm(f"install options -f {CHART}/values-production.yaml", EVERY_OPTION)
    kinds = get(
        "scaledobjects,servicemonitors,prometheusrules,hpa,ingress,netpol,statefulsets", ".items[*].kind"
    )
    assert kinds.split() == [*OTHERS_KINDS, "HorizontalPodAutoscaler", "Ingress", "NetworkPolicy"], kinds
    assert len(json.loads(get("configmap/options-heptad-dashboards", ".data"))) == 4
    run("helm uninstall options")


def refusals() -> None:
    print("wrong values are refused by name")
    cases: list[tuple[dict[str, Any], str]] = [
        ({"store": {"replica": 2}}, "replica"),
        ({"config": {"sources": {}}}, "config"),
        ({"config": "nats_url: nats://elsewhere"}, "the chart sets `nats_url`"),
        ({"ingest": {"autoscaling": {"mode": "backlog"}}}, "ingest reads no stream"),
        ({"ingress": {"enabled": True}}, "ingress.host"),
    ]
    for values, complaint in cases:
        try:
            helm("template wrong", values)
        except RuntimeError as error:
            assert complaint in str(error), error
        else:
            raise AssertionError(f"{values} were taken")


def main() -> None:
    if INSIDE not in sys.argv:
        unshare = ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
        os.execvp(unshare[0], [*unshare, sys.executable, "-Bu", *sys.argv, INSIDE])
    folder = tempfile.mkdtemp(prefix="heptad-chart-")
    os.chdir(folder)
    os.environ["HOME"] = folder
    print(f"the cluster's logs are in {folder}")
    refusals()
    start_cluster([f"heptad-test/{name}" for name in ("base", "pause", "heptad")])
    try:
        prepare_namespace()
        life_of_a_release()
        every_option()
    except (RuntimeError, AssertionError):
        print(run("kubectl get pods,events"), run("sh -c", "tail -n 5 /var/log/pods/*/*/*.log || true"))
        raise
    shutil.rmtree(folder, ignore_errors=True)
    print("The chart works.")


if __name__ == "__main__":
    main()
