"""Three weeks of a made-up cluster, as cAdvisor, the kubelet and kube-state-metrics show it."""

import time

import numpy as np
from servers import DAY, GIB, HOUR, MINUTE, Backfill

MIB = 2**20
SCRAPE = 30 * MINUTE
END = int(time.time()) // HOUR * HOUR - HOUR
TIMES = np.arange(END - 21 * DAY, END + 1, SCRAPE)
EARLY, LATE = TIMES[TIMES < END - 10 * DAY], TIMES[TIMES >= END - 10 * DAY]


class Cluster(Backfill):
    def __init__(self):
        super().__init__()
        self.random = np.random.default_rng(0)

    def wobbling(self, level, times):
        return level * (1 - 0.05 * self.random.random(len(times)))

    def pod(self, name, kind="Deployment", times=TIMES, *, suffix="x", namespace="shop", node="a"):
        """Gives a function that adds a container to it."""
        pod, where = {"namespace": namespace, "pod": f"{name}-{suffix}"}, {"namespace": namespace}
        owner = {"owner_kind": kind, "owner_name": name}
        if kind in ("Deployment", "Rollout"):
            self.add("kube_replicaset_owner", times, 1, replicaset=pod["pod"], **owner, **where)
            owner = {"owner_kind": "ReplicaSet", "owner_name": pod["pod"]}
        elif kind == "CronJob":
            self.add("kube_job_owner", times, 1, job_name=pod["pod"], **owner, **where)
            owner = {"owner_kind": "Job", "owner_name": pod["pod"]}
        self.add("kube_pod_owner", times, 1, **owner, **pod)

        def container(
            name="app", *, cpu=(0.1, 0.1, None), memory=(200, 256, 256), init=None, runs=None
        ):
            """`cpu` and `memory` (in MiB) are its use, request and limit."""
            labels, life = {"container": name, **pod}, times[:runs]
            seconds = np.cumsum(self.wobbling(cpu[0], life) * SCRAPE)
            self.add("container_cpu_usage_seconds_total", life, seconds, **labels)
            held = self.wobbling(memory[0] * MIB, life)
            self.add("container_memory_working_set_bytes", life, held, **labels)
            prefix = "kube_pod_container" if init is None else "kube_pod_init_container"
            if init is not None:
                self.add(f"{prefix}_info", times, 1, restart_policy=init, **labels)
            for resource, settings, scale in (("cpu", cpu, 1), ("memory", memory, MIB)):
                for field, value in zip(("requests", "limits"), settings[1:], strict=True):
                    if value:
                        stated = {"resource": resource, "node": node, **labels}
                        self.add(f"{prefix}_resource_{field}", times, value * scale, **stated)
            return labels

        return container

    def add_troubled(self):
        killed = self.pod("killed")(memory=(400, 512, 1024))
        restarts = (TIMES - TIMES[0]) // (8 * HOUR)
        self.add("kube_pod_container_status_restarts_total", TIMES, restarts, **killed)
        reason = "kube_pod_container_status_last_terminated_reason"
        self.add(reason, TIMES[restarts > 0], 1, reason="OOMKilled", **killed)

        throttled = self.pod("throttled")(cpu=(0.2, 0.4, 0.5))
        for counter, rate in (("periods", 10), ("throttled_periods", 4)):
            counts = rate * (TIMES - TIMES[0])
            self.add(f"container_cpu_cfs_{counter}_total", TIMES, counts, **throttled)

        self.pod("idle")(cpu=(0.001, 1, None), memory=(50, 2048, None))
        self.pod("idle", suffix="y")(cpu=(0.001, 1, None), memory=(50, 2048, None))
        self.pod("hungry")(cpu=(1.5, 0.1, None))
        self.pod("tight")(cpu=(0.5, 0.1, 0.5))
        self.pod("guaranteed", "StatefulSet")(cpu=(0.2, 2, 2), memory=(500, 4096, 4096))

        self.pod("scaled")(cpu=(0.1, 1, None))
        hpa = {"namespace": "shop", "horizontalpodautoscaler": "h"}
        target = {"scaletargetref_kind": "Deployment", "scaletargetref_name": "scaled"}
        self.add("kube_horizontalpodautoscaler_info", TIMES, 1, **hpa, **target)
        metric = {"metric_name": "cpu", "metric_target_type": "utilization"}
        self.add("kube_horizontalpodautoscaler_spec_target_metric", TIMES, 70, **hpa, **metric)

    def add_odd(self):
        meshed = self.pod("1e3", namespace="y")
        meshed("y")
        meshed("istio-proxy")
        meshed("logs", init="Always")
        meshed("migrate", init="", runs=3)
        canary = self.pod("canary", "Rollout", namespace="y")
        canary()
        canary("sidecar", init="Always")
        canary("dropped", runs=100)
        self.pod("etcd", "Node", namespace="y")()
        self.pod("kafka", "StrimziPodSet", namespace="y")()
        self.pod("deleted", times=EARLY, namespace="y", node="b")()
        self.pod("agent", "DaemonSet", namespace="y")(cpu=(0.2, 0.25, None))
        for name, listed in (("weekly", TIMES), ("cancelled", TIMES[:-100])):
            self.add("kube_cronjob_info", listed, 1, namespace="y", cronjob=name)
            for week in range(3):
                run = TIMES[week * 336 + 100 :][:3]
                job = self.pod(name, "CronJob", run, suffix=week, namespace="y", node="b")
                job(cpu=(1, 4, None), memory=(1000, 8192, 8192))

    def add_volumes_and_nodes(self):
        for node, times, size in (("a", EARLY, 50 * GIB), ("b", LATE, 100 * GIB)):
            claim = {"namespace": "shop", "persistentvolumeclaim": "data", "node": node}
            used = (20 + 2.5 * (times - TIMES[0]) / DAY) * GIB
            stats = {"used_bytes": used, "available_bytes": size - used, "capacity_bytes": size}
            for field, values in (stats | {"inodes": 1000, "inodes_used": 100}).items():
                self.add(f"kubelet_volume_stats_{field}", times, values, **claim)
        for node, times in (("a", TIMES), ("b", EARLY)):
            for resource, size in (("cpu", 16), ("memory", 64 * GIB)):
                self.add("kube_node_status_allocatable", times, size, node=node, resource=resource)
        self.add("kube_node_labels", TIMES, 1, node="a", label_karpenter_sh_nodepool="general")
        done = {"namespace": "shop", "pod": "done"}
        self.add("kube_pod_status_phase", TIMES, 1, phase="Succeeded", **done)
        stated = {"container": "app", "resource": "cpu", "node": "a"}
        self.add("kube_pod_container_resource_requests", TIMES, 5, **stated, **done)

    def add_machines(self):
        for name, times in (("alive", TIMES), ("broken", EARLY), ("replaced", EARLY)):
            machine = {"instance": name, "job": "node"}
            self.add_cpu(times, 0.2, **machine)
            self.add_memory(times, GIB, 4 * GIB, **machine)
            scraped = TIMES if name == "broken" else times
            self.add("up", scraped, (scraped <= times[-1]).astype(int), **machine)
        windows = {"instance": "win", "job": "windows"}
        for core in ("0,0", "0,1"):
            for mode, share in {"user": 0.2, "privileged": 0.1, "dpc": 0.05, "idle": 0.7}.items():
                seconds = share * (TIMES - TIMES[0])
                self.add("windows_cpu_time_total", TIMES, seconds, core=core, mode=mode, **windows)
        self.add("windows_memory_physical_total_bytes", TIMES, 8 * GIB, **windows)
        self.add("windows_memory_available_bytes", TIMES, 5 * GIB, **windows)
        for volume in ("C:", "HarddiskVolume1"):
            self.add("windows_logical_disk_size_bytes", TIMES, 90 * GIB, volume=volume, **windows)
            self.add("windows_logical_disk_free_bytes", TIMES, 50 * GIB, volume=volume, **windows)
        for cluster, used in (("eu", GIB), ("us", 3 * GIB)):
            self.add_memory(LATE, used, 4 * GIB, instance="twin", cluster=cluster, job="twins")


def backfill():
    cluster = Cluster()
    cluster.add_troubled()
    cluster.add_odd()
    cluster.add_volumes_and_nodes()
    cluster.add_machines()
    return cluster
